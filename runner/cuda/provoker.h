// Runs the kernels of kernels/detectors/ that provoke a latent fault in the kernel under test.
#ifndef ASSAY_RUNNER_CUDA_PROVOKER_H_
#define ASSAY_RUNNER_CUDA_PROVOKER_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "base/status.h"
#include "runner/cuda/handles.h"

namespace assay::runner {

// Their library is opened on first use, so a host that does without them never needs it.
class Provoker {
 public:
  absl::Status PoisonSharedMemory(cudaStream_t stream, uint8_t byte);
  // On a stream of its own. It ends by itself after a moment.
  absl::Status DisturbScheduling();

 private:
  absl::Status Open();

  int (*poison_shared_memory_)(cudaStream_t, uint8_t) = nullptr;
  int (*disturb_scheduling_)(cudaStream_t) = nullptr;
  Stream side_stream_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_PROVOKER_H_
