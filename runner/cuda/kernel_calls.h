// Calls to a CUDA kernel's entry, under the guards.
#ifndef ASSAY_RUNNER_CUDA_KERNEL_CALLS_H_
#define ASSAY_RUNNER_CUDA_KERNEL_CALLS_H_

#include <absl/functional/function_ref.h>
#include <cuda_runtime_api.h>

#include "base/status.h"
#include "runner/cuda/handles.h"
#include "runner/kernel.h"

namespace assay::runner {

// Runs `code` with the first GPU and `stream` current. If `code` leaks state, that is reported
// instead of any error that it returns.
absl::Status UnderGuards(cudaStream_t stream, absl::FunctionRef<absl::Status()> code);

// Has the kernel enqueue its work on `stream`.
absl::Status EnqueueKernel(Kernel& kernel, cudaStream_t stream);

// Has the kernel enqueue its work on `stream` while that is captured.
absl::StatusOr<Graph> CaptureKernel(Kernel& kernel, cudaStream_t stream);

// Waits for the whole GPU, since a kernel may have put work on any stream. An error in that work is
// returned instead of the error in `enqueued`, which it may have caused.
absl::Status AwaitKernel(const absl::Status& enqueued);

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_KERNEL_CALLS_H_
