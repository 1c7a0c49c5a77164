// Sets, for a scope, the stream that this thread's work goes to.
#ifndef ASSAY_RUNNER_CUDA_STREAM_GUARD_H_
#define ASSAY_RUNNER_CUDA_STREAM_GUARD_H_

#include <cuda_runtime_api.h>

#include <optional>
#include <utility>

#include "base/status.h"

namespace assay::runner {

// A stream that is left capturing swallows all later work, so the guard ends any such capture.
class StreamGuard {
 public:
  // Fails if the stream is capturing.
  static absl::StatusOr<StreamGuard> Enter(cudaStream_t stream);
  StreamGuard(StreamGuard&& other) noexcept
      : set_(other.set_), previous_(std::exchange(other.previous_, std::nullopt)) {}
  ~StreamGuard();

  // The innermost guard's stream; null outside any.
  static cudaStream_t Current();

  // Returns a kernel fault if the stream is capturing, or is no longer usable.
  absl::Status CheckLeak() const;

 private:
  StreamGuard(cudaStream_t set, cudaStream_t previous) : set_(set), previous_(previous) {}

  cudaStream_t set_;
  std::optional<cudaStream_t> previous_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_STREAM_GUARD_H_
