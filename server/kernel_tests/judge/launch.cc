#include "server/kernel_tests/judge/launch.h"

#include <algorithm>

#include "base/activity.h"
#include "base/text.h"
#include "proto/names.h"
#include "server/kernel_tests/checks/memory.h"
#include "server/kernel_tests/judge/python_call.h"

namespace assay::kernel_tests {
namespace {

void AddDetails(const Observation& seen, Seconds leasing, Seconds staging, Evidence& evidence) {
  v1::Timings& timings = *evidence.details.mutable_timings();
  timings.set_stage_seconds(timings.stage_seconds() + staging.count());
  timings.set_wait_seconds(timings.wait_seconds() + (leasing + seen.waited).count());
  timings.set_launch_seconds(timings.launch_seconds() + seen.held.count());
  if (const double claimed = seen.reply.kernel_seconds(); claimed > 0) {
    timings.set_kernel_seconds(timings.kernel_seconds() + std::min(claimed, seen.held.count()));
  }
  if (!seen.output.empty() && evidence.details.output().empty()) {
    evidence.details.set_output(Printable(seen.output));
  }
  if (!seen.sanitizer_warning.empty()) {
    evidence.details.add_warnings("compute-sanitizer: " + seen.sanitizer_warning);
  }
  if (!seen.left_behind.empty()) {
    evidence.Warn(
        fmt::format("the kernel {}, so its runner was replaced", Printable(seen.left_behind)));
  }
  if (!seen.reply.sample_seconds().empty()) {
    evidence.samples.assign(seen.reply.sample_seconds().begin(), seen.reply.sample_seconds().end());
    evidence.copy_bytes_per_second = seen.reply.copy_bytes_per_second();
  }
}

}  // namespace

void Evidence::BlameJudge(std::string_view who) {
  reference_failed = true;
  checks.Attribute(fmt::format("in {}", who));
  if (unsupported) unsupported = fmt::format("in {}: {}", who, *unsupported);
}

void Evidence::Warn(std::string warning) {
  if (std::ranges::count(details.warnings(), warning) == 0)
    details.add_warnings(std::move(warning));
}

absl::StatusOr<std::optional<Launched>> Launch(const JudgeContext& judge, const Target& target,
                                               const Problem& problem, const Invocation& invocation,
                                               Evidence& evidence) {
  const Stopwatch watch;
  Activity::Step("staging the tensors");
  ASSAY_ASSIGN_OR_RETURN(auto runner, judge.runners.Lease({target.code, target.device, judge.gpu,
                                                           target.tool, target.fresh_runner},
                                                          judge.stop));
  const Seconds leasing = watch.Elapsed();
  if (judge.is_shrinking) runner->ExpectFailure();
  ASSAY_ASSIGN_OR_RETURN(StagedCall staged, StagedCall::Make(runner->arena(), invocation));
  staged.request().set_max_workspace_bytes(judge.limits.max_workspace_bytes);
  if (target.code != nullptr && IsPython(*target.code))
    DescribeForPython(target, problem, invocation, staged.request());
  if (target.timing != nullptr) *staged.request().mutable_timing() = *target.timing;
  const Seconds staging = watch.Elapsed() - leasing;
  Activity::Step("running the kernel");
  ASSAY_ASSIGN_OR_RETURN(const Observation seen,
                         runner->Run(staged.request(), target.timeout, judge.stop));
  if (seen.may_be_inherited) {
    runner.reset();
    Target afresh = target;
    afresh.fresh_runner = true;
    return Launch(judge, afresh, problem, invocation, evidence);
  }
  Activity::Step("checking the outputs");
  AddDetails(seen, leasing, staging, evidence);
  evidence.load_failed = seen.at_load;
  evidence.details.set_ran_on(runner->device().Name());

  if (seen.reply.illegal_address()) {
    evidence.at_illegal_address.emplace(staged.tensors().begin(), staged.tensors().end());
  }
  Checks& checks = evidence.checks;
  if (!CheckConduct(seen, staged, invocation, problem, checks)) return std::nullopt;
  if (IsUnsupported(seen)) {
    evidence.unsupported = Printable(seen.reply.message().substr(0, 1000));
    return std::nullopt;
  }
  CheckKernelRefusal(seen.reply, target.expected_errors, checks);
  if (seen.reply.status() != 0 || !target.expected_errors.empty()) return std::nullopt;

  CheckBounds(staged, problem, checks);
  CheckInputs(staged, invocation.inputs, problem, checks);
  // A kernel that writes outside its tensors may have damaged its process too.
  if (checks.Failed(CheckId::kBounds)) runner->Retire();
  return Launched{std::move(runner), std::move(staged), seen.reply.output_types()};
}

}  // namespace assay::kernel_tests
