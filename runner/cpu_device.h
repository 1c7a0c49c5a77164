// Kernels that run on the arena in place.
#ifndef ASSAY_RUNNER_CPU_DEVICE_H_
#define ASSAY_RUNNER_CPU_DEVICE_H_

#include <memory>

#include "runner/device.h"

namespace assay::runner {

std::unique_ptr<Device> MakeCpuDevice();

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CPU_DEVICE_H_
