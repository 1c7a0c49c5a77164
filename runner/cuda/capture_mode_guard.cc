#include "runner/cuda/capture_mode_guard.h"

#include "runner/cuda/errors.h"

namespace assay::runner {

absl::StatusOr<CaptureModeGuard> CaptureModeGuard::Enter(cudaStreamCaptureMode mode) {
  cudaStreamCaptureMode previous = mode;
  ASSAY_RETURN_IF_ERROR(
      Check(cudaThreadExchangeStreamCaptureMode(&previous), "cannot set the capture mode"));
  return CaptureModeGuard(mode, previous);
}

CaptureModeGuard::~CaptureModeGuard() {
  if (!previous_) return;
  NoteUnrestored(
      Check(cudaThreadExchangeStreamCaptureMode(&*previous_), "cannot restore the capture mode"));
}

absl::Status CaptureModeGuard::CheckLeak() const {
  cudaStreamCaptureMode now = set_;
  ASSAY_RETURN_IF_ERROR(Blame(cudaThreadExchangeStreamCaptureMode(&now), Fault::kLeakedState,
                              "the kernel left no capture mode"));
  if (now == set_) return absl::OkStatus();
  return KernelFault(Fault::kLeakedState, "the kernel changed the thread's stream capture mode");
}

}  // namespace assay::runner
