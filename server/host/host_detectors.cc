#include "server/host/host_detectors.h"

#include <algorithm>

#include "base/text.h"

namespace assay::host {

DetectorSet KeepWorking(const DetectorFindings& findings, std::vector<std::string>& notes) {
  DetectorSet working;
  for (const auto& [detector, flaw] : findings) {
    if (flaw.empty()) {
      working.insert(detector);
    } else {
      notes.push_back(fmt::format("this host does without `{}`, so {} may go unseen: {}",
                                  InfoOf(detector).name, InfoOf(detector).exposes, flaw));
    }
  }
  return working;
}

bool HostDetectors::AreTried(const DetectorSet& wanted) const {
  const std::lock_guard lock(mutex_);
  return models_.empty() ||
         std::ranges::all_of(wanted, [&](Detector detector) { return tried_.contains(detector); });
}

DetectorFindings HostDetectors::Try(const DetectorSet& wanted, const std::stop_token& stop) {
  DetectorFindings findings;
  if (models_.empty()) return findings;
  std::unique_lock lock(mutex_);
  for (const Detector detector : wanted) {
    absl::StatusOr<std::string> flaw = Cancelled("stopped");
    const bool free = trial_ended_.wait(lock, stop, [&] { return !on_trial_.contains(detector); });
    if (const auto known = tried_.find(detector); known != tried_.end()) {
      flaw = known->second;
    } else if (free) {
      on_trial_.insert(detector);
      lock.unlock();
      flaw = TryOne(detector, stop);
      lock.lock();
      on_trial_.erase(detector);
      if (flaw.ok()) tried_[detector] = *flaw;
      trial_ended_.notify_all();
    }
    findings[detector] =
        flaw.ok() ? *flaw : "it could not be tried: " + Printable(Message(flaw.status()));
  }
  return findings;
}

RunnerSetup HostDetectors::UnderTool(RunnerSetup setup, Detector tool) const {
  const std::string_view name = InfoOf(tool).name;

  setup.wrapper = toolchain_.ComputeSanitizerCommand(name);
  const std::lock_guard lock(mutex_);
  const bool late = late_tools_.contains(tool);
  setup.key = fmt::format("{}:{}:{}", name, late, setup.key);
  setup.sanitizer = late ? Sanitizer::kReportsByExit : Sanitizer::kReportsBeforeReply;
  setup.ends_on_purpose |= late;
  return setup;
}

absl::StatusOr<std::string> HostDetectors::TryOne(Detector detector, const std::stop_token& stop) {
  if (!InfoOf(detector).is_sanitizer_tool) return TryOnEachModel(detector, stop);
  if (toolchain_.compute_sanitizer.empty()) return "compute-sanitizer is not installed";
  absl::StatusOr<std::string> flaw = TryOnEachModel(detector, stop);
  if (!flaw.ok() || flaw->empty()) return flaw;
  // The tool prints from a process of its own, and nothing promises that it does so at once. No
  // wait would be sure to be long enough, but the tool's exit is.
  {
    const std::lock_guard lock(mutex_);
    late_tools_.insert(detector);
  }
  return TryOnEachModel(detector, stop);
}

absl::StatusOr<std::string> HostDetectors::TryOnEachModel(Detector detector,
                                                          const std::stop_token& stop) {
  const RunnerSetup under_tool =
      InfoOf(detector).is_sanitizer_tool ? UnderTool(trial_kernels_, detector) : RunnerSetup();
  for (const std::string& model : std::set(models_.begin(), models_.end())) {
    absl::StatusOr<std::string> flaw;
    for (const int gpu : pool_.devices().LeastBusyFirst()) {
      if (models_[gpu] != model || flaw.ok() || stop.stop_requested()) continue;
      const auto lease = [&](std::optional<Detector> tool) {
        return pool_.Lease(tool ? under_tool : trial_kernels_, DeviceId::Gpu(gpu), stop);
      };
      flaw = trial_(detector, lease, stop);
    }
    if (!flaw.ok()) return flaw;
    std::ranges::replace(*flaw, '\n', ' ');
    if (!flaw->empty()) return flaw;
  }
  return "";
}

}  // namespace assay::host
