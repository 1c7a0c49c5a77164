// Kernels that the runner launches before or beside the kernel under test, to bring out its faults.
#include <assay/kernel.h>
#include <cuda_runtime.h>

#include <cstdint>

namespace {

constexpr int kWarp = 32;

// Uses the multiprocessor's own clock, so that these kernels end without help from the host.
__device__ bool HasRunFor(long long start, long long cycles) { return clock64() - start >= cycles; }

__global__ void FillSharedMemory(uint32_t word, int words) {
  extern __shared__ uint32_t shared_words[];
  const long long start = clock64();
  volatile uint32_t* cells = shared_words;  // Nothing reads them, so plain stores would be dropped.
  for (int i = threadIdx.x; i < words; i += blockDim.x) cells[i] = word;
  // If this block left early, its multiprocessor could get the block that is meant for another.
  while (!HasRunFor(start, 20'000)) {
  }
}

// All lanes store to one bank, which holds up the shared-memory accesses of some neighbouring warps
// and not of others. It stops by itself, since a correct kernel may need a whole multiprocessor.
__global__ void ContendForSharedMemory() {
  __shared__ uint32_t shared_words[kWarp * kWarp];
  volatile uint32_t* cells = shared_words;
  const long long start = clock64();
  while (!HasRunFor(start, 500'000)) cells[threadIdx.x * kWarp] = ~0U;
}

int Attribute(cudaDeviceAttr attribute) {
  int value = 0;
  cudaDeviceGetAttribute(&value, attribute, 0);
  return value;
}

}  // namespace

// A block that takes all the shared memory that it may has a multiprocessor to itself.
ASSAY_EXPORT int assay_poison_shared_memory(cudaStream_t stream, uint8_t byte) {
  static const int multiprocessors = Attribute(cudaDevAttrMultiProcessorCount);
  static const int bytes = [] {
    const int most = Attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    cudaFuncSetAttribute(FillSharedMemory, cudaFuncAttributeMaxDynamicSharedMemorySize, most);
    return most;
  }();
  FillSharedMemory<<<multiprocessors, 1024, bytes, stream>>>(byte * 0x01010101U, bytes / 4);
  return cudaGetLastError();
}

ASSAY_EXPORT int assay_disturb_scheduling(cudaStream_t stream) {
  static const int multiprocessors = Attribute(cudaDevAttrMultiProcessorCount);
  // Three warps for a multiprocessor's four schedulers, so that one scheduler stays quicker.
  ContendForSharedMemory<<<3 * multiprocessors, kWarp, 0, stream>>>();
  return cudaGetLastError();
}
