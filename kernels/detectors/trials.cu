// The kernels on which a host tries its detectors. Each is meant to copy a float32 vector, and all
// but the first have one fault.
#include <assay/kernel.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>

namespace {

constexpr int kThreads = 256;

enum class Flaw { kNone, kReadsPastEnd, kReadsSharedMemory, kRaces, kMisusesBarrier, kReadsOutput };

// Each tile passes through shared memory, where a thread stores what another warp will load.
template <Flaw kFlaw>
__global__ void Copy(const volatile float* x, volatile float* out, int count) {
  __shared__ float shared_tile[kThreads];
  volatile float* tile = shared_tile;
  const int own = threadIdx.x;
  const int other = kThreads - 1 - own;
  if (kFlaw == Flaw::kMisusesBarrier && own <= 16) __syncwarp(0xffff);  // Lane 16 is not in it.
  for (int start = blockIdx.x * kThreads; start < count; start += gridDim.x * kThreads) {
    if (kFlaw != Flaw::kReadsSharedMemory && start + other < count) tile[other] = x[start + other];
    __syncthreads();
    if (start + own < count) {
      const float stale = kFlaw == Flaw::kReadsOutput ? out[start + own] : 0.0F;
      out[start + own] = kFlaw == Flaw::kReadsOutput ? tile[own] + stale : tile[own];
    }
    if (kFlaw != Flaw::kRaces) __syncthreads();
  }
  if (kFlaw == Flaw::kReadsPastEnd && blockIdx.x == 0 && own == 0) {
    tile[0] = x[count];
  }
}

template <Flaw kFlaw>
AssayStatus Launch(const AssayCall* call) {
  const int count = static_cast<int>(assay_numel(&call->inputs[0]));
  // Several tiles for each block, or there would be nothing to race with.
  const int blocks = std::max(count / (4 * kThreads), 1);
  Copy<kFlaw><<<blocks, kThreads, 0, static_cast<cudaStream_t>(call->stream)>>>(
      static_cast<const float*>(call->inputs[0].data), static_cast<float*>(call->outputs[0].data),
      count);
  return ASSAY_OK;
}

}  // namespace

#define ASSAY_TRIAL(name, flaw) \
  ASSAY_EXPORT AssayStatus name(const AssayCall* call) { return Launch<Flaw::flaw>(call); }

ASSAY_TRIAL(correct, kNone)
ASSAY_TRIAL(reads_past_end, kReadsPastEnd)
ASSAY_TRIAL(reads_shared_memory, kReadsSharedMemory)
ASSAY_TRIAL(races, kRaces)
ASSAY_TRIAL(misuses_barrier, kMisusesBarrier)
ASSAY_TRIAL(reads_output, kReadsOutput)
