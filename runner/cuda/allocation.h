// Device memory from cudaMalloc.
#ifndef ASSAY_RUNNER_CUDA_ALLOCATION_H_
#define ASSAY_RUNNER_CUDA_ALLOCATION_H_

#include <cstddef>
#include <cstdint>

#include "base/status.h"
#include "runner/cuda/handles.h"

namespace assay::runner {

// What cudaMalloc promises.
inline constexpr int64_t kCudaAlignment = 256;

class Allocation {
 public:
  // At least `bytes`, with any contents. If it must grow, it gets exactly that many.
  absl::StatusOr<std::byte*> Reserve(int64_t bytes);

  int64_t bytes() const { return bytes_; }

 private:
  Owned<std::byte*, cudaFree> memory_;
  int64_t bytes_ = 0;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_ALLOCATION_H_
