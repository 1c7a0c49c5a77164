// Times work on the GPU's own clock.
#ifndef ASSAY_RUNNER_CUDA_GPU_TIMER_H_
#define ASSAY_RUNNER_CUDA_GPU_TIMER_H_

#include <absl/functional/function_ref.h>
#include <cuda_runtime_api.h>

#include "base/status.h"
#include "runner/cuda/allocation.h"
#include "runner/cuda/handles.h"

namespace assay::runner {

class GpuTimer {
 public:
  static absl::StatusOr<GpuTimer> Create(cudaStream_t stream);

  // The seconds that the kernel's work takes, from a cold L2 cache. `enqueue` puts it on the
  // stream.
  absl::StatusOr<double> TimeKernel(absl::FunctionRef<absl::Status()> enqueue);

  absl::StatusOr<double> MeasureCopyBandwidth();

 private:
  GpuTimer() = default;

  absl::Status Mark(const Event& event) const;
  absl::StatusOr<double> Elapsed() const;

  cudaStream_t stream_ = nullptr;
  Event start_;
  Event stop_;
  int64_t l2_bytes_ = 0;
  Allocation evictor_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_GPU_TIMER_H_
