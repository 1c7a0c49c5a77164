// The launches of one request, on either device.
#ifndef ASSAY_RUNNER_LAUNCHER_H_
#define ASSAY_RUNNER_LAUNCHER_H_

#include <cstddef>
#include <cstdint>

#include "base/status.h"
#include "runner/device.h"
#include "runner/kernel.h"
#include "runner/workspace.h"
#include "wire/runner.pb.h"

namespace assay::runner {

// The request's buffers must be on the device already.
class Launcher {
 public:
  Launcher(Device& device, std::byte* arena, Kernel& kernel, const Workspace& workspace)
      : device_(device), arena_(arena), kernel_(kernel), workspace_(workspace) {}

  // Adds the timings to `reply`.
  absl::Status Run(const wire::Request& request, wire::Reply& reply);

 private:
  absl::Status TakeSamples(const wire::Launch& launch, const wire::Timing& timing,
                           wire::Reply& reply);
  absl::StatusOr<double> LaunchOnce(const wire::Launch& launch, int64_t repeat, bool timed);
  absl::Status Prepare(const wire::Launch& launch);
  absl::Status Store(const wire::Launch& launch, int64_t repeat);

  Device& device_;
  std::byte* arena_;
  Kernel& kernel_;
  const Workspace& workspace_;
  int64_t launched_ = 0;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_LAUNCHER_H_
