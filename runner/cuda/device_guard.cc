#include "runner/cuda/device_guard.h"

#include "runner/cuda/errors.h"

namespace assay::runner {
namespace {

absl::StatusOr<int> CurrentDevice() {
  int device = 0;
  ASSAY_RETURN_IF_ERROR(Check(cudaGetDevice(&device), "cannot read the current device"));
  return device;
}

}  // namespace

absl::StatusOr<DeviceGuard> DeviceGuard::Enter(int device) {
  ASSAY_ASSIGN_OR_RETURN(const int previous, CurrentDevice());
  ASSAY_RETURN_IF_ERROR(Check(cudaSetDevice(device), "cannot use the GPU"));
  return DeviceGuard(device, previous);
}

DeviceGuard::~DeviceGuard() {
  // The device is set even if its number is unchanged. That restores the primary context, in case a
  // kernel switched to another.
  if (previous_) NoteUnrestored(Check(cudaSetDevice(*previous_), "cannot restore the device"));
}

absl::Status DeviceGuard::CheckLeak() const {
  int now = 0;
  ASSAY_RETURN_IF_ERROR(
      Blame(cudaGetDevice(&now), Fault::kLeakedState, "the kernel left no current device"));
  if (now == set_) return absl::OkStatus();
  return KernelFault(Fault::kLeakedState,
                     fmt::format("the kernel changed the current device ({}, was {})", now, set_));
}

}  // namespace assay::runner
