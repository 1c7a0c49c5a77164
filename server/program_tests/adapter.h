// What a test framework supplies for its programs to be batched, run and bisected.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_ADAPTER_H_
#define ASSAY_SERVER_PROGRAM_TESTS_ADAPTER_H_

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "assay/v1/suite.pb.h"
#include "server/host/host.h"
#include "server/program_tests/outcome.h"
#include "server/workload/workload.h"

namespace assay::program_tests {

using OutcomeSink = std::function<void(TestOutcome)>;

// How a run that looks for the cause of a failure departs from the job's options.
enum class Variation : uint8_t { kNone, kLeaksKept, kNoPoison };

// Called between two tests. If it returns true, the process is ended there. `may_yield` is false
// where the next test may need this process, so that another job's wait is no reason.
using Enough = std::function<bool(bool may_yield)>;

// Some of a program's tests, to be run in one process.
struct ProcessOrder {
  std::span<const std::string> tests;
  // Null on the CPU.
  const host::GpuAccess* gpu;
  // The time allowed for each test.
  Seconds timeout;
  // Tests keep their relative order under one seed, whichever of them are picked.
  std::optional<uint64_t> shuffle_seed;
  // Whether to run the program under compute-sanitizer's memcheck.
  bool memcheck;
  Variation variation;
  // Null for a run that looks for the cause of a failure. Only its verdicts are read.
  Enough enough;
};

struct ProgramTraits {
  // It has dealt out its files to the shards itself, and a file's tests must share a process.
  bool goes_by_file = false;
  bool needs_one_process = false;
  // What one test leaks is meant to reach all later ones.
  bool keeps_leaks = false;
  bool poisons_memory = false;
  // After this many failures its other tests are skipped; 0 for no limit.
  int64_t most_failures = 0;
};

// One uploaded program, ready to be spawned. Safe to use from several threads.
class Program {
 public:
  virtual ~Program() = default;

  // Notes for the job, such as that an argument is not passed on.
  virtual std::vector<std::string> Notes(bool sanitize, DeviceId device) const = 0;
  // Its tests, in its own order. Call it once, before any method below. INVALID_ARGUMENT says why
  // it cannot start.
  virtual absl::StatusOr<std::vector<std::string>> List(const host::GpuAccess* gpu,
                                                        const std::stop_token& stop) = 0;
  virtual ProgramTraits Traits() const { return {}; }
  // Adds what it runs on, beyond what the host always has.
  virtual void RecordEnvironment(v1::Environment& /*record*/) const {}
  // Only for one that `goes_by_file`.
  virtual std::string_view FileOf(const std::string& /*test*/) const { return ""; }
  // Why the framework itself would pass over this test; empty if it would run it.
  virtual std::string_view WhyDisabled(std::string_view /*test*/) const { return ""; }
  // Whether one process can be told to run all of these. Any single test fits.
  virtual bool FitOneProcess(std::span<const std::string> /*tests*/) const { return true; }

  // Gives `sink` the outcomes in the order in which the tests ran. If there are none, the program
  // died without showing which of several tests was running. Any error but CANCELLED is the
  // service's fault.
  virtual absl::Status Run(const ProcessOrder& order, const OutcomeSink& sink,
                           const std::stop_token& stop) const = 0;
};

struct Adapter {
  // The kind of test that this adapter runs.
  v1::Test::KindCase kind;
  // Its field of `Test`, and the `test_framework` of its results.
  std::string_view name;
  // Must be quick. Its errors are those of `SubmitJob`.
  absl::Status (*validate)(const v1::Test& test, const JobContext& job, host::Host& host);
  // For a valid test. The test and the job must outlive the program.
  absl::StatusOr<std::unique_ptr<Program>> (*stage)(const v1::Test& test, const JobContext& job,
                                                    host::Host& host, const std::stop_token& stop);
};

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_ADAPTER_H_
