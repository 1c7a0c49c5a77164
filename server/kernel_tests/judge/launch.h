// Puts one call in front of a kernel, and sees how it behaves.
#ifndef ASSAY_SERVER_KERNEL_TESTS_JUDGE_LAUNCH_H_
#define ASSAY_SERVER_KERNEL_TESTS_JUDGE_LAUNCH_H_

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "assay/v1/job.pb.h"
#include "server/kernel_tests/checks/conduct.h"
#include "server/workload/files.h"
#include "server/workload/limits.h"

namespace assay::kernel_tests {

// What a job lends to the thread that judges one of its batches.
struct JudgeContext {
  const Limits& limits;
  const v1::RunOptions& options;
  Files& files;
  Runners& runners;
  const std::stop_token& stop;
  // The GPU that the queue chose for the batch.
  std::optional<int> gpu = {};
  std::function<void(bool)> set_measuring = [](bool) {};
  bool is_shrinking = false;
};

// What one attempt at a case found.
struct Evidence {
  Checks checks;
  // Set if the kernel does not cover the input.
  std::optional<std::string> unsupported;
  // The failed checks are about the test's reference, `make_inputs` or `verify`.
  bool reference_failed = false;
  // The failed checks are about loading the library, so every other case would fail too.
  bool load_failed = false;
  // About how far the outputs were from the right ones, as a share of their size.
  double relative_error = 0;
  // The rest of the result: timings, output, warnings and so on.
  v1::CaseResult details;
  // The last reply's timings, if the kernel was timed.
  std::vector<double> samples;
  double copy_bytes_per_second = 0;
  // If the kernel used an illegal address on a GPU: the tensors as they lay then.
  std::optional<std::vector<StagedCall::Tensor>> at_illegal_address;

  // Makes the failures those of one of the test's judges, such as "the reference".
  void BlameJudge(std::string_view who);
  bool passed() const { return checks.ok() && !unsupported; }
  // Adds a warning, unless the case has it already.
  void Warn(std::string warning);
};

struct Target {
  // Null for the built-in kernels.
  const v1::KernelCode* code;
  DeviceId device;
  Seconds timeout;
  const ErrorKinds& expected_errors;
  const wire::Timing* timing = nullptr;
  // The tool of compute-sanitizer to run under.
  std::optional<Detector> tool = {};
  bool fresh_runner = false;
  // For Python.
  wire::PythonCall::Role role = wire::PythonCall::ROLE_KERNEL;
  bool is_swept = false;
};

// A kernel's outputs, which last as long as this holds the runner.
struct Launched {
  std::unique_ptr<Runner> runner;
  StagedCall staged;
  // The types of a Python function's results.
  google::protobuf::RepeatedPtrField<wire::TensorType> returned = {};
};

// Adds the checks on conduct, bounds and inputs to `evidence`. Gives nothing if there are no
// outputs to judge: the kernel misbehaved or refused the call.
absl::StatusOr<std::optional<Launched>> Launch(const JudgeContext& judge, const Target& target,
                                               const Problem& problem, const Invocation& invocation,
                                               Evidence& evidence);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_JUDGE_LAUNCH_H_
