// Tries a detector on the kernels of kernels/detectors/trials.cu.
#ifndef ASSAY_SERVER_HARNESS_DETECTOR_TRIAL_H_
#define ASSAY_SERVER_HARNESS_DETECTOR_TRIAL_H_

#include <absl/functional/function_ref.h>

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "server/harness/work/runners.h"

namespace assay::harness {

// Gives a runner that has those kernels, under `tool` if one is named.
using TrialRunners =
    absl::FunctionRef<absl::StatusOr<std::unique_ptr<Runner>>(std::optional<Detector> tool)>;

// Empty if the detector passes a correct kernel and exposes a faulty one; otherwise what it did
// wrong. An error says that the GPU cannot be used at all now, so nothing was learned.
absl::StatusOr<std::string> TryDetector(Detector detector, TrialRunners runners,
                                        const std::stop_token& stop);

}  // namespace assay::harness

#endif  // ASSAY_SERVER_HARNESS_DETECTOR_TRIAL_H_
