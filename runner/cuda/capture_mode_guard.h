// Sets, for a scope, how strictly CUDA treats this thread's calls during a capture.
#ifndef ASSAY_RUNNER_CUDA_CAPTURE_MODE_GUARD_H_
#define ASSAY_RUNNER_CUDA_CAPTURE_MODE_GUARD_H_

#include <cuda_runtime_api.h>

#include <optional>
#include <utility>

#include "base/status.h"

namespace assay::runner {

// If one kernel left the mode relaxed, the next kernel could allocate during its capture.
class CaptureModeGuard {
 public:
  static absl::StatusOr<CaptureModeGuard> Enter(cudaStreamCaptureMode mode);
  CaptureModeGuard(CaptureModeGuard&& other) noexcept
      : set_(other.set_), previous_(std::exchange(other.previous_, std::nullopt)) {}
  ~CaptureModeGuard();

  // Returns a kernel fault if the mode is not as this guard set it. Reading the mode also resets
  // it.
  absl::Status CheckLeak() const;

 private:
  CaptureModeGuard(cudaStreamCaptureMode set, cudaStreamCaptureMode previous)
      : set_(set), previous_(previous) {}

  cudaStreamCaptureMode set_;
  std::optional<cudaStreamCaptureMode> previous_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_CAPTURE_MODE_GUARD_H_
