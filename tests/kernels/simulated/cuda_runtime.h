// As much of CUDA as the built-in launchers use, with a host thread for each thread of a block.
#ifndef ASSAY_TESTS_KERNELS_SIMULATED_CUDA_RUNTIME_H_
#define ASSAY_TESTS_KERNELS_SIMULATED_CUDA_RUNTIME_H_

#include <gtest/gtest.h>

#include <atomic>
#include <barrier>
#include <cstring>
#include <thread>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(threads)
#define __shared__ static  // Blocks run one at a time.

using cudaStream_t = struct CUstream_st*;

struct dim3 {
  dim3() = default;
  explicit dim3(unsigned size) : x(size) {}
  unsigned x = 1;
};

struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  cudaStream_t stream;
};

inline thread_local dim3 threadIdx, blockIdx, blockDim, gridDim;
inline thread_local std::barrier<>* block_barrier;

struct CUstream_st {
  int operations = 0;
  // A smaller grid than was asked for stands in for work that is past the largest one.
  unsigned max_blocks = 3;
};

inline void __syncthreads() { block_barrier->arrive_and_wait(); }

template <typename Real>
void atomicAdd(Real* address, Real value) {
  std::atomic_ref(*address) += value;
}

inline void cudaMemsetAsync(void* data, int byte, size_t bytes, cudaStream_t stream) {
  ++stream->operations;
  std::memset(data, byte, bytes);
}

template <typename Kernel, typename... Args>
void cudaLaunchKernelEx(const cudaLaunchConfig_t* config, Kernel kernel, const Args&... args) {
  ASSERT_GT(config->gridDim.x, 0U);
  ASSERT_LE(config->blockDim.x, 1024U);
  ++config->stream->operations;
  std::barrier<> barrier(config->blockDim.x);
  std::vector<std::jthread> threads(config->blockDim.x);
  for (unsigned thread = 0; thread < threads.size(); ++thread) {
    threads[thread] = std::jthread([&, thread] {
      block_barrier = &barrier;
      threadIdx.x = thread;
      blockDim = config->blockDim;
      gridDim.x = std::min(config->gridDim.x, config->stream->max_blocks);
      for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
        kernel(args...);
        __syncthreads();
      }
    });
  }
}
// NOLINTEND(readability-identifier-naming)

#endif  // ASSAY_TESTS_KERNELS_SIMULATED_CUDA_RUNTIME_H_
