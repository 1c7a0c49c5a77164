// Sets this thread's current GPU for a scope.
#ifndef ASSAY_RUNNER_CUDA_DEVICE_GUARD_H_
#define ASSAY_RUNNER_CUDA_DEVICE_GUARD_H_

#include <optional>
#include <utility>

#include "base/status.h"

namespace assay::runner {

// Every copy of the CUDA runtime in a process shares the current device, so a library's change
// would send the runner's next allocation, and the next kernel, to another GPU.
class DeviceGuard {
 public:
  static absl::StatusOr<DeviceGuard> Enter(int device);
  DeviceGuard(DeviceGuard&& other) noexcept
      : set_(other.set_), previous_(std::exchange(other.previous_, std::nullopt)) {}
  ~DeviceGuard();

  // Returns a kernel fault if the current device is not the one that this guard set.
  absl::Status CheckLeak() const;

 private:
  DeviceGuard(int set, int previous) : set_(set), previous_(previous) {}

  int set_;
  std::optional<int> previous_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_DEVICE_GUARD_H_
