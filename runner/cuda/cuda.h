// The CUDA back end. A build without the toolkit defines these in no_cuda.cc.
#ifndef ASSAY_RUNNER_CUDA_CUDA_H_
#define ASSAY_RUNNER_CUDA_CUDA_H_

#include <memory>

#include "base/status.h"
#include "runner/device.h"
#include "runner/heap/blocks.h"
#include "wire/runner.pb.h"

namespace assay::runner {

// Adds the versions and the visible GPUs, without making a context. An error is worded for users.
absl::Status DescribeGpus(wire::Hello& hello);

// Opens the first visible GPU.
absl::StatusOr<std::unique_ptr<Device>> MakeCudaDevice();
// For use once that is open.
std::unique_ptr<Blocks> MakeCudaBlocks();

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_CUDA_H_
