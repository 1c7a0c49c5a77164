// Which detectors work on this host. Each is tried when it is first needed, once on each model of
// GPU.
#ifndef ASSAY_SERVER_DAEMON_PROCESS_HOST_DETECTORS_H_
#define ASSAY_SERVER_DAEMON_PROCESS_HOST_DETECTORS_H_

#include <condition_variable>
#include <filesystem>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "server/daemon/process/compile/toolchain.h"
#include "server/daemon/process/pool/pool.h"

namespace assay::daemon {

// For each detector, why the host does without it; empty if it works.
using DetectorFindings = std::map<harness::Detector, std::string>;

// `library`, run under a tool of compute-sanitizer.
Library UnderTool(Library library, harness::Detector tool, const Toolchain& toolchain);

// Safe to use from several threads.
class HostDetectors {
 public:
  // `models` has the name of each GPU. The last two arguments must outlive it.
  HostDetectors(Library trial_kernels, std::vector<std::string> models, const Toolchain& toolchain,
                Pool& pool)
      : trial_kernels_(std::move(trial_kernels)),
        models_(std::move(models)),
        toolchain_(toolchain),
        pool_(pool) {}

  bool AreTried(const harness::DetectorSet& wanted) const;
  // One that cannot be tried now, as on a broken GPU, does not work for this call, and is tried
  // again in the next.
  DetectorFindings Try(const harness::DetectorSet& wanted, const std::stop_token& stop);

 private:
  absl::StatusOr<std::string> TryOnEachModel(harness::Detector detector,
                                             const std::stop_token& stop);

  const Library trial_kernels_;
  const std::vector<std::string> models_;
  const Toolchain& toolchain_;
  Pool& pool_;
  mutable std::mutex mutex_;
  std::condition_variable_any trial_ended_;
  harness::DetectorSet on_trial_;
  DetectorFindings tried_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_PROCESS_HOST_DETECTORS_H_
