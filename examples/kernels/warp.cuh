// Launches with one warp for each row, and reductions across a warp.
#ifndef ASSAY_EXAMPLES_KERNELS_WARP_CUH_
#define ASSAY_EXAMPLES_KERNELS_WARP_CUH_

#include <cuda_runtime.h>

#include <algorithm>
#include <assay/kernel.hpp>

constexpr int kLanes = 32;
constexpr int kWarps = 4;  // In a block.

// Runs `kernel(rows, args...)`, which loops from FirstRow() in steps of RowStep().
template <typename Kernel, typename... Args>
void LaunchRows(const AssayCall* call, Kernel kernel, int64_t rows, Args... args) {
  if (rows == 0) return;  // CUDA refuses an empty grid.
  const auto blocks = static_cast<unsigned>(std::min<int64_t>((rows - 1) / kWarps + 1, 1 << 16));
  kernel<<<blocks, dim3(kLanes, kWarps), 0, assay::CudaStream(call)>>>(rows, args...);
}

__device__ inline int64_t FirstRow() { return int64_t{blockIdx.x} * kWarps + threadIdx.y; }
__device__ inline int64_t RowStep() { return int64_t{gridDim.x} * kWarps; }

// All the lanes of a warp must call these together, and each gets the result.
template <typename Real>
__device__ Real WarpSum(Real value) {
  for (int mask = kLanes / 2; mask > 0; mask /= 2) value += __shfl_xor_sync(~0U, value, mask);
  return value;
}

template <typename Real>
__device__ Real WarpMax(Real value) {
  for (int mask = kLanes / 2; mask > 0; mask /= 2) {
    value = fmax(value, __shfl_xor_sync(~0U, value, mask));
  }
  return value;
}

#endif  // ASSAY_EXAMPLES_KERNELS_WARP_CUH_
