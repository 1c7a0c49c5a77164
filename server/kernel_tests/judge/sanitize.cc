#include "server/kernel_tests/judge/sanitize.h"

#include "proto/names.h"
#include "server/kernel_tests/plan/footprint.h"

namespace assay::kernel_tests {
namespace {

constexpr int kSlowdownAllowed = 10;

// racecheck follows each access to shared memory on the host, and is by far the slowest.
bool IsSmallEnoughFor(Detector tool, const Problem& problem) {
  if (tool == Detector::kMemcheck) return true;
  return ElementsOf(problem) <= (tool == Detector::kRacecheck ? 1 << 16 : 1 << 20);
}

std::vector<Detector> ToolsFor(const Trial& trial, const Setting& setting) {
  std::vector<Detector> tools;
  for (const Detector tool : trial.judge().runners.detectors()) {
    if (!InfoOf(tool).is_sanitizer_tool || !IsSmallEnoughFor(tool, trial.problem())) continue;
    // Only memcheck has more to see in a second mode, which lays the tensors out differently.
    if (tool == Detector::kMemcheck || setting.mode == trial.plan().modes[0]) tools.push_back(tool);
  }
  return tools;
}

absl::StatusOr<Evidence> LaunchOnce(Trial& trial, const Setting& setting, const Target& target) {
  Invocation invocation = trial.MakeInvocation(target.code, target.device, setting);
  invocation.detectors.clear();
  if (target.tool) invocation.detectors.insert(*target.tool);
  invocation.launches = {invocation.launches.back()};
  Evidence seen;
  ASSAY_RETURN_IF_ERROR(Launch(trial.judge(), target, trial.problem(), invocation, seen).status());
  return seen;
}

}  // namespace

absl::Status RunSanitizerTools(Trial& trial, const Setting& setting, Target target,
                               Evidence& evidence) {
  const std::vector<Detector> tools = ToolsFor(trial, setting);
  if (target.code != nullptr && IsPython(*target.code)) return absl::OkStatus();
  if (tools.empty()) return absl::OkStatus();
  // A kernel that hangs anyway must not get the longer time of each tool.
  ASSAY_ASSIGN_OR_RETURN(Evidence plain, LaunchOnce(trial, setting, target));
  if (plain.checks.Failed(CheckId::kTimeout)) {
    evidence = std::move(plain);
    return absl::OkStatus();
  }
  target.timeout *= kSlowdownAllowed;
  for (const Detector tool : tools) {
    target.tool = tool;
    Setting under_tool = setting;
    if (tool != Detector::kMemcheck) under_tool.mode = v1::MODE_EAGER;
    ASSAY_ASSIGN_OR_RETURN(Evidence seen, LaunchOnce(trial, under_tool, target));
    if (seen.checks.Failed(CheckId::kSanitizer)) {
      evidence = std::move(seen);
      break;
    }
    evidence.details.mutable_warnings()->MergeFrom(seen.details.warnings());
    if (seen.checks.Failed(CheckId::kTimeout) || seen.checks.Failed(CheckId::kCrash)) {
      evidence.details.add_warnings(fmt::format("not sanitized in full: under {}, {}",
                                                InfoOf(tool).name,
                                                seen.checks.FirstFailure()->message()));
      continue;
    }
    evidence.checks.Pass(CheckId::kSanitizer);
    if (seen.unsupported) break;
  }
  return absl::OkStatus();
}

}  // namespace assay::kernel_tests
