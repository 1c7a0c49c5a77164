// Tries a detector on the kernels of kernels/detectors/trials.cu.
#ifndef ASSAY_SERVER_KERNEL_TESTS_DETECTOR_TRIAL_H_
#define ASSAY_SERVER_KERNEL_TESTS_DETECTOR_TRIAL_H_

#include <stop_token>
#include <string>

#include "server/workload/runners.h"

namespace assay::kernel_tests {

// Empty if the detector passes a correct kernel and exposes a faulty one; otherwise what it did
// wrong. An error says that the GPU cannot be used at all now, so nothing was learned.
absl::StatusOr<std::string> TryDetector(Detector detector, TrialRunners runners,
                                        const std::stop_token& stop);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_DETECTOR_TRIAL_H_
