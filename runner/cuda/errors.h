// CUDA's return codes as statuses that say whose fault they are.
#ifndef ASSAY_RUNNER_CUDA_ERRORS_H_
#define ASSAY_RUNNER_CUDA_ERRORS_H_

#include <cuda_runtime_api.h>

#include <string>
#include <string_view>

#include "base/status.h"
#include "runner/fault.h"

namespace assay::runner {

// Such as "out of memory (cudaErrorMemoryAllocation)".
std::string CudaErrorText(cudaError_t error);

bool IsCaptureError(cudaError_t error);

// For a call of the runner's own: an error is the service's fault.
absl::Status Check(cudaError_t error, std::string_view what);

// For a call that reports on the kernel's work. An error is blamed on the kernel as `fault`, unless
// it is about the GPU or the driver. An error that ruins the context is always reported as a device
// fault, whatever `fault` is.
absl::Status Blame(cudaError_t error, Fault fault, std::string_view what);

// The same for an error during a capture.
absl::Status BlameCapture(cudaError_t error);

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_ERRORS_H_
