// The launchers of launch.h as kernels on the call's stream. None allocates or synchronizes, so all
// can be captured. A launch that fails is left for assay_cuda_error to report.
#ifndef ASSAY_KERNELS_BUILTIN_LAUNCH_CUDA_CUH_
#define ASSAY_KERNELS_BUILTIN_LAUNCH_CUDA_CUH_

#include <cuda_runtime.h>

#include <assay/kernel.hpp>
#include <cstdint>

#include "kernels/builtin/launch/pack.h"
#include "kernels/builtin/launch/walk.h"

namespace assay::builtin {

inline constexpr int kBatchPacks = 1;
inline constexpr int kWarpThreads = 32;
inline constexpr int kBlockThreads = 256;

// The kernels stride over whatever a grid of this many blocks does not cover.
inline constexpr int64_t kMaxBlocks = 1 << 20;

template <typename Body>
void Launch(const AssayCall* call, void (*kernel)(int64_t, Body), int64_t blocks, int threads,
            int64_t count, const Body& body) {
  if (blocks == 0) return;  // CUDA refuses an empty grid.
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(static_cast<unsigned>(blocks < kMaxBlocks ? blocks : kMaxBlocks));
  config.blockDim = dim3(threads);
  config.stream = CudaStream(call);
  cudaLaunchKernelEx(&config, kernel, count, body);
}

// The threads of one block, whose number is a power of two.
class Team {
 public:
  template <typename Visit>
  __device__ void ForEach(int64_t count, const Visit& visit) const {
    ASSAY_NO_UNROLL
    for (int64_t i = threadIdx.x; i < count; i += blockDim.x) visit(i);
  }

  template <typename Action>
  __device__ void Once(const Action& action) const {
    if (threadIdx.x == 0) action();
  }

  template <typename Value, typename Term, typename Merge>
  __device__ Value Reduce(int64_t count, Value start, const Term& term, const Merge& merge) const {
    __shared__ Value parts[kBlockThreads];
    Value own = start;
    ForEach(count, [&](int64_t i) { own = merge(own, term(i)); });
    const unsigned self = threadIdx.x;
    parts[self] = own;
    __syncthreads();
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
      if (self < half) parts[self] = merge(parts[self], parts[self + half]);
      __syncthreads();
    }
    const Value total = parts[0];
    __syncthreads();  // Every thread must read the total before the next reduction overwrites it.
    return total;
  }
};

// A body indexes the arrays that it captures. Without __grid_constant__, each thread would first
// copy them to its own memory.
template <typename Body>
__global__ void __launch_bounds__(kBlockThreads)
    ForEachKernel(int64_t count, const __grid_constant__ Body body) {
  const int64_t step = int64_t{gridDim.x} * kBlockThreads;
  ASSAY_NO_UNROLL
  for (int64_t i = int64_t{blockIdx.x} * kBlockThreads + threadIdx.x; i < count; i += step) body(i);
}

template <typename Body>
__global__ void __launch_bounds__(kBlockThreads)
    ForEachRowKernel(int64_t rows, const __grid_constant__ Body body) {
  ASSAY_NO_UNROLL
  for (int64_t row = blockIdx.x; row < rows; row += gridDim.x) body(row, Team());
}

template <typename Body>
void ForEach(const AssayCall* call, int64_t count, const Body& body) {
  const int64_t blocks = (count + kBlockThreads - 1) / kBlockThreads;
  Launch(call, ForEachKernel<Body>, blocks, kBlockThreads, count, body);
}

template <typename T, int K, typename Body>
void ForEachRun(const AssayCall* call, const Walk<K>& walk, const Body& body) {
  ForEach(call, walk.template PieceCount<Pack<T>::kLanes>(),
          [=] __device__(int64_t i) { body(walk.template Piece<Pack<T>::kLanes>(i)); });
}

template <typename Body>
void ForEachRow(const AssayCall* call, int64_t rows, int64_t length, const Body& body) {
  int threads = kWarpThreads;
  while (threads < kBlockThreads && threads < length) threads *= 2;
  Launch(call, ForEachRowKernel<Body>, rows, threads, rows, body);
}

template <typename T, typename Function, typename... In>
ASSAY_HOST_DEVICE bool MapDense(const Function& function, int64_t count, T* out, const In*... in) {
  return MapPack(function, count, out, in...);
}

template <typename Real>
__device__ void AtomicAdd(Real* address, Real value) {
  atomicAdd(address, value);
}

inline void Zero(const AssayCall* call, void* data, size_t bytes) {
  if (bytes > 0) cudaMemsetAsync(data, 0, bytes, CudaStream(call));
}

}  // namespace assay::builtin

#endif  // ASSAY_KERNELS_BUILTIN_LAUNCH_CUDA_CUH_
