// What the scheduler runs: a job's cases, whatever their kind.
#ifndef ASSAY_SERVER_HARNESS_WORK_WORKLOAD_H_
#define ASSAY_SERVER_HARNESS_WORK_WORKLOAD_H_

#include <cstdint>
#include <optional>
#include <stop_token>

#include "assay/v1/result.pb.h"
#include "server/harness/work/gpu_need.h"

namespace assay::harness {

// Consecutive cases that share work, such as inputs and a reference, and so run on one thread.
struct Batch {
  int64_t first_case = 0;
  int64_t case_count = 0;
  // The most memory that it takes at one time.
  int64_t host_bytes = 0;
  GpuNeed gpu = {};
  // It takes timings on the CPU, so nothing else may run beside it.
  bool exclusive = false;
};

class ResultSink {
 public:
  virtual ~ResultSink() = default;

  // False for a case that has a verdict already, from an earlier turn or before a restart.
  virtual bool Wants(int64_t case_index) const = 0;
  virtual void Emit(v1::CaseResult result) = 0;
  // Whether another job waits for what this batch holds. A batch that is told so may return with
  // cases left. It is then run again, even after a stop, so that it can emit what it held back.
  virtual bool ShouldYield() { return false; }
  // The GPU that the queue chose for the batch's "cuda" cases.
  virtual std::optional<int> gpu() const { return std::nullopt; }
};

// The same spec always gives the same cases in the same order, so that a job can be resumed. Any
// method may be called from several threads at once.
class Workload {
 public:
  virtual ~Workload() = default;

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

}  // namespace assay::harness

#endif  // ASSAY_SERVER_HARNESS_WORK_WORKLOAD_H_
