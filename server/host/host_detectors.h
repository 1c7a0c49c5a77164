// Which detectors work on this host. Each is tried when it is first needed, once on each model of
// GPU.
#ifndef ASSAY_SERVER_HOST_HOST_DETECTORS_H_
#define ASSAY_SERVER_HOST_HOST_DETECTORS_H_

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "server/host/compile/toolchain.h"
#include "server/host/pool/pool.h"

namespace assay::host {

// For each detector, why the host does without it; empty if it works.
using DetectorFindings = std::map<Detector, std::string>;

// Gives the detectors that work, and adds a note for each of the others.
DetectorSet KeepWorking(const DetectorFindings& findings, std::vector<std::string>& notes);

// Empty if the detector works; otherwise what it did wrong. An error says that nothing was learned.
// The trial is given to the host, because staging a call is not the host's job.
using DetectorTrial =
    std::function<absl::StatusOr<std::string>(Detector, TrialRunners, const std::stop_token&)>;

// Safe to use from several threads.
class HostDetectors {
 public:
  // `models` has the name of each GPU. The last two arguments must outlive it.
  HostDetectors(DetectorTrial trial, RunnerSetup trial_kernels, std::vector<std::string> models,
                const Toolchain& toolchain, Pool& pool)
      : trial_(std::move(trial)),
        trial_kernels_(std::move(trial_kernels)),
        models_(std::move(models)),
        toolchain_(toolchain),
        pool_(pool) {}

  bool AreTried(const DetectorSet& wanted) const;
  // One that cannot be tried now, as on a broken GPU, does not work for this call, and is tried
  // again in the next. A host with no GPU has no findings.
  DetectorFindings Try(const DetectorSet& wanted, const std::stop_token& stop);

  // `setup`, run under a tool of compute-sanitizer in the way that the tool's trial found to work.
  RunnerSetup UnderTool(RunnerSetup setup, Detector tool) const;

 private:
  absl::StatusOr<std::string> TryOne(Detector detector, const std::stop_token& stop);
  absl::StatusOr<std::string> TryOnEachModel(Detector detector, const std::stop_token& stop);

  const DetectorTrial trial_;
  const RunnerSetup trial_kernels_;
  const std::vector<std::string> models_;
  const Toolchain& toolchain_;
  Pool& pool_;
  mutable std::mutex mutex_;
  std::condition_variable_any trial_ended_;
  DetectorSet on_trial_;
  DetectorFindings tried_;
  // The tools whose report may come after the runner's reply.
  DetectorSet late_tools_;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_HOST_DETECTORS_H_
