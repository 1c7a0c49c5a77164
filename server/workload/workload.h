// What every kind of test implements: its cases of one job, in batches.
#ifndef ASSAY_SERVER_WORKLOAD_WORKLOAD_H_
#define ASSAY_SERVER_WORKLOAD_WORKLOAD_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "assay/v1/job.pb.h"
#include "assay/v1/result.pb.h"
#include "base/status.h"
#include "server/workload/batch.h"
#include "server/workload/files.h"
#include "server/workload/limits.h"

namespace assay {

// A job as each kind of test is given it. The spec and the files must outlive its workloads.
struct JobContext {
  std::string owner;
  const v1::JobSpec& spec;
  Files& files;
  Limits limits;
};

// What each case of a kernel that did not compile keeps of the diagnostics.
inline constexpr size_t kDiagnosticBytesPerCase = 4 << 10;

struct Preparation {
  // The note has what the cases leave out, and stands even if none of them is selected.
  void NoteFailureToBuild(const std::string& diagnostics) {
    const bool fits = diagnostics.size() <= kDiagnosticBytesPerCase;
    std::string note = fits ? diagnostics.substr(0, diagnostics.find('\n')) : diagnostics;
    if (fits && note.ends_with(':')) note.pop_back();
    if (std::ranges::count(notes, note) == 0) notes.push_back(std::move(note));
  }

  // The cases will only be named, so nothing needs to be compiled.
  bool list_only = false;
  std::stop_token stop = {};
  // How many cases the job's other workloads have so far.
  int64_t other_cases = 0;

  // Workloads add to these.
  std::vector<std::string> notes = {};
  int kernels_compiled = 0;
  int kernels_cached = 0;
  // What the job uses beyond what the host always has.
  v1::Environment environment = {};
};

class ResultSink {
 public:
  virtual ~ResultSink() = default;

  // False for a case that has a verdict already, from an earlier turn or before a restart.
  virtual bool Wants(int64_t case_index) const = 0;
  virtual void Emit(v1::CaseResult result) = 0;
  // Whether another job waits for the worker or the GPU that this batch holds. If so, the batch may
  // return with cases left. It is then run again, even after a stop, so that it can emit what it
  // held back.
  virtual bool ShouldYield() { return false; }
  // A benchmark says when it starts and stops measuring. In between, others may share the host.
  virtual void SetMeasuring(bool /*measuring*/) {}

  // The GPU that the queue chose for the batch's "cuda" cases.
  virtual std::optional<int> gpu() const { return std::nullopt; }
};

// The same spec always gives the same cases in the same order, so that a job can be resumed. Making
// a workload is quick and spawns no process.
class Workload {
 public:
  virtual ~Workload() = default;

  // Whether `Prepare` has code to compile, a program to list or a detector to try.
  virtual bool IsSlowToPrepare() const = 0;
  // Whether it must run uploaded code even to name its cases.
  virtual bool RunsCodeToList() const { return false; }
  // INVALID_ARGUMENT, FAILED_PRECONDITION and RESOURCE_EXHAUSTED are the caller's fault, and carry
  // any diagnostics. After an error it may be called again.
  virtual absl::Status Prepare(Preparation& preparation) = 0;

  // The rest are for a prepared workload, and may be called from several threads at once.
  virtual int64_t case_count() const = 0;
  virtual int64_t batch_count() const = 0;
  // Batches cover the cases in order, with `shuffle` already applied.
  virtual Batch batch(int64_t index) const = 0;

  // A result that says which case it is, and has no verdict yet.
  virtual v1::CaseResult Describe(int64_t case_index) const = 0;

  // Emits one result for each case of the batch that `sink` wants; a fault of the service is
  // retried here, and is then an `error` verdict. After a stop is requested it returns soon, with
  // nothing emitted for the cases that it cut short or did not start.
  virtual void Run(int64_t batch_index, ResultSink& sink, const std::stop_token& stop) = 0;
};

}  // namespace assay

#endif  // ASSAY_SERVER_WORKLOAD_WORKLOAD_H_
