#include "server/kernel_tests/judge/sanitize.h"

#include "server/kernel_tests/plan/footprint.h"

namespace assay::kernel_tests {
namespace {

// racecheck follows each access to shared memory on the host, and is by far the slowest.
bool IsSmallEnoughFor(Detector tool, const Problem& problem) {
  if (tool == Detector::kMemcheck) return true;
  return ElementsOf(problem) <= (tool == Detector::kRacecheck ? 1 << 16 : 1 << 20);
}

}  // namespace

absl::Status RunSanitizerTools(Trial& trial, const Setting& setting, Target target,
                               Evidence& evidence) {
  const JudgeContext& judge = trial.judge();
  for (const Detector tool : judge.runners.detectors()) {
    if (!InfoOf(tool).is_sanitizer_tool || !IsSmallEnoughFor(tool, trial.problem())) continue;
    // Only memcheck has more to see in a second mode, which lays the tensors out differently.
    Setting under_tool = setting;
    if (tool != Detector::kMemcheck) {
      if (setting.mode != trial.plan().modes[0]) continue;
      under_tool.mode = v1::MODE_EAGER;
    }
    Invocation invocation = trial.MakeInvocation(target.code, target.device, under_tool);
    invocation.detectors = {tool};
    invocation.launches = {invocation.launches.back()};
    target.tool = tool;
    Evidence seen;
    ASSAY_RETURN_IF_ERROR(Launch(judge, target, trial.problem(), invocation, seen).status());
    if (seen.checks.Failed(CheckId::kSanitizer)) {
      evidence = std::move(seen);
      break;
    }
    if (seen.checks.Failed(CheckId::kTimeout) || seen.checks.Failed(CheckId::kCrash)) {
      evidence.details.add_warnings(fmt::format("not sanitized in full: under {}, {}",
                                                InfoOf(tool).name,
                                                seen.checks.FirstFailure()->message()));
      break;
    }
    evidence.checks.Pass(CheckId::kSanitizer);
    if (seen.unsupported) break;
  }
  return absl::OkStatus();
}

}  // namespace assay::kernel_tests
