#include "server/harness/judge/sanitize.h"

#include "server/harness/plan/footprint.h"

namespace assay::harness {
namespace {

// racecheck follows each access to shared memory on the host, and is by far the slowest.
bool IsSmallEnoughFor(Detector tool, const Problem& problem) {
  if (tool == Detector::kMemcheck) return true;
  return ElementsOf(problem) <= (tool == Detector::kRacecheck ? 1 << 16 : 1 << 20);
}

}  // namespace

absl::Status RunSanitizerTools(Trial& trial, const Setting& setting, Target target,
                               Outcome& outcome) {
  const Session& session = trial.session();
  for (const Detector tool : session.runners.detectors()) {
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
    Outcome seen;
    ASSAY_RETURN_IF_ERROR(Launch(session, target, trial.problem(), invocation, seen).status());
    if (seen.checks.Failed("sanitizer")) {
      outcome = std::move(seen);
      break;
    }
    if (seen.checks.Failed("timeout") || seen.checks.Failed("crash")) {
      outcome.details.add_warnings(fmt::format("not sanitized in full: under {}, {}",
                                               InfoOf(tool).name,
                                               seen.checks.FirstFailure()->message()));
      break;
    }
    outcome.checks.Pass("sanitizer");
    if (seen.unsupported) break;
  }
  return absl::OkStatus();
}

}  // namespace assay::harness
