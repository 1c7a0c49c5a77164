#include "runner/cuda/gpu_timer.h"

#include <algorithm>

#include "runner/copy_rate.h"
#include "runner/cuda/errors.h"
#include "runner/cuda/kernel_calls.h"

namespace assay::runner {

absl::StatusOr<GpuTimer> GpuTimer::Create(cudaStream_t stream) {
  GpuTimer timer;
  timer.stream_ = stream;
  ASSAY_ASSIGN_OR_RETURN(timer.start_, MakeEvent());
  ASSAY_ASSIGN_OR_RETURN(timer.stop_, MakeEvent());
  int l2_bytes = 0;
  ASSAY_RETURN_IF_ERROR(Check(cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, 0),
                              "cannot read the size of the L2 cache"));
  timer.l2_bytes_ = l2_bytes;
  return timer;
}

absl::StatusOr<double> GpuTimer::TimeKernel(absl::FunctionRef<absl::Status()> enqueue) {
  // While the GPU flushes its L2 cache, the host enqueues the kernel, so launch latency is mostly
  // not timed.
  ASSAY_ASSIGN_OR_RETURN(std::byte* const evictor, evictor_.Reserve(2 * l2_bytes_));
  ASSAY_RETURN_IF_ERROR(
      Check(cudaMemsetAsync(evictor, 0, 2 * l2_bytes_, stream_), "cannot flush the L2 cache"));
  ASSAY_RETURN_IF_ERROR(Mark(start_));
  absl::Status enqueued = enqueue();
  enqueued.Update(Mark(stop_));
  ASSAY_RETURN_IF_ERROR(AwaitKernel(enqueued));
  return Elapsed();
}

absl::StatusOr<double> GpuTimer::MeasureCopyBandwidth() {
  const int64_t bytes = std::min<int64_t>(16 * l2_bytes_, 1 << 30);
  Allocation allocation;
  ASSAY_ASSIGN_OR_RETURN(std::byte* const from, allocation.Reserve(2 * bytes));
  ASSAY_RETURN_IF_ERROR(Check(cudaMemsetAsync(from, 1, bytes, stream_), "cannot fill a buffer"));
  return BestCopyRate(bytes, [&]() -> absl::StatusOr<double> {
    ASSAY_RETURN_IF_ERROR(Mark(start_));
    ASSAY_RETURN_IF_ERROR(
        Check(cudaMemcpyAsync(from + bytes, from, bytes, cudaMemcpyDeviceToDevice, stream_),
              "cannot copy on the GPU"));
    ASSAY_RETURN_IF_ERROR(Mark(stop_));
    ASSAY_RETURN_IF_ERROR(Check(cudaStreamSynchronize(stream_), "a copy on the GPU failed"));
    return Elapsed();
  });
}

absl::Status GpuTimer::Mark(const Event& event) const {
  return Check(cudaEventRecord(event.get(), stream_), "cannot record an event");
}

absl::StatusOr<double> GpuTimer::Elapsed() const {
  float milliseconds = 0;
  ASSAY_RETURN_IF_ERROR(Check(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()),
                              "cannot read the GPU's clock"));
  return milliseconds / 1e3;
}

}  // namespace assay::runner
