#include "server/harness/judge/launch.h"

#include <algorithm>

#include "base/text.h"
#include "server/harness/checks/memory.h"

namespace assay::harness {
namespace {

void AddDetails(const Observation& seen, Seconds leasing, Seconds staging, Outcome& outcome) {
  v1::Timings& timings = *outcome.details.mutable_timings();
  timings.set_stage_seconds(timings.stage_seconds() + staging.count());
  timings.set_wait_seconds(timings.wait_seconds() + (leasing + seen.waited).count());
  timings.set_launch_seconds(timings.launch_seconds() + seen.held.count());
  if (const double claimed = seen.reply.kernel_seconds(); claimed > 0) {
    timings.set_kernel_seconds(timings.kernel_seconds() + std::min(claimed, seen.held.count()));
  }
  if (!seen.output.empty() && outcome.details.output().empty()) {
    outcome.details.set_output(Printable(seen.output));
  }
  if (!seen.reply.sample_seconds().empty()) {
    outcome.samples.assign(seen.reply.sample_seconds().begin(), seen.reply.sample_seconds().end());
    outcome.copy_bytes_per_second = seen.reply.copy_bytes_per_second();
  }
}

}  // namespace

absl::StatusOr<std::optional<Launched>> Launch(const Session& session, const Target& target,
                                               const Problem& problem, const Invocation& invocation,
                                               Outcome& outcome) {
  const Stopwatch watch;
  ASSAY_ASSIGN_OR_RETURN(
      auto runner,
      session.runners.Lease({target.code, target.device, session.gpu, target.tool}, session.stop));
  const Seconds leasing = watch.Elapsed();
  ASSAY_ASSIGN_OR_RETURN(StagedCall staged, StagedCall::Make(runner->arena(), invocation));
  staged.plan().set_max_workspace_bytes(session.limits.max_workspace_bytes);
  if (target.timing != nullptr) *staged.plan().mutable_timing() = *target.timing;
  const Seconds staging = watch.Elapsed() - leasing;
  ASSAY_ASSIGN_OR_RETURN(const Observation seen,
                         runner->Run(staged.plan(), target.timeout, session.stop));
  AddDetails(seen, leasing, staging, outcome);
  outcome.details.set_ran_on(runner->device());

  if (seen.reply.illegal_address()) {
    outcome.at_illegal_address.emplace(staged.tensors().begin(), staged.tensors().end());
  }
  Checks& checks = outcome.checks;
  if (!CheckConduct(seen, staged, invocation, problem, checks)) return std::nullopt;
  if (IsUnsupported(seen)) {
    outcome.unsupported = Printable(seen.reply.message().substr(0, 1000));
    return std::nullopt;
  }
  CheckKernelRefusal(seen.reply, target.expected_errors, checks);
  if (seen.reply.status() != 0 || !target.expected_errors.empty()) return std::nullopt;

  CheckBounds(staged, problem, checks);
  CheckInputs(staged, invocation.inputs, problem, checks);
  // A kernel that writes outside its tensors may have damaged its process too.
  if (checks.Failed("bounds")) runner->Retire();
  return Launched{std::move(runner), std::move(staged)};
}

}  // namespace assay::harness
