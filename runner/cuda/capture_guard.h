// Captures a stream's work into a graph for a scope.
#ifndef ASSAY_RUNNER_CUDA_CAPTURE_GUARD_H_
#define ASSAY_RUNNER_CUDA_CAPTURE_GUARD_H_

#include <cuda_runtime_api.h>

#include <utility>

#include "base/status.h"
#include "runner/cuda/handles.h"

namespace assay::runner {

// A capture must be ended by the thread that began it, even after CUDA has invalidated it. The
// capture mode is global, so that CUDA refuses every call that a replay would leave out. Guards for
// different streams nest.
class CaptureGuard {
 public:
  static absl::StatusOr<CaptureGuard> Begin(cudaStream_t stream);
  CaptureGuard(CaptureGuard&& other) noexcept : stream_(std::exchange(other.stream_, nullptr)) {}
  // Throws away a capture that has not been ended.
  ~CaptureGuard();

  // Returns a kernel fault if CUDA refused the capture.
  absl::StatusOr<Graph> End();

 private:
  explicit CaptureGuard(cudaStream_t stream) : stream_(stream) {}

  cudaStream_t stream_;
};

// Ends the stream's capture, if it has one, and drops the graph.
absl::Status AbandonCapture(cudaStream_t stream);

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_CAPTURE_GUARD_H_
