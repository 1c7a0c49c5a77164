// Device memory with unmapped addresses on both sides. cudaMalloc packs allocations together, so an
// access beside one of those seldom faults.
#ifndef ASSAY_RUNNER_CUDA_FENCED_ALLOCATION_H_
#define ASSAY_RUNNER_CUDA_FENCED_ALLOCATION_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "base/status.h"
#include "runner/cuda/driver_api.h"

namespace assay::runner {

class FencedAllocation {
 public:
  // At least `bytes`, on the first visible GPU, with any contents.
  // A fence takes address space but no memory. By default it is wide enough to catch an index that
  // overflowed 32 bits.
  static absl::StatusOr<std::unique_ptr<FencedAllocation>> Create(int64_t bytes,
                                                                  size_t fence_bytes = size_t{16}
                                                                                       << 30);
  FencedAllocation(const FencedAllocation&) = delete;
  FencedAllocation& operator=(const FencedAllocation&) = delete;
  // The GPU must be idle: unlike cudaFree, unmapping does not wait for it.
  ~FencedAllocation();

  // All of the memory between the fences, which may be more than was asked for.
  std::span<std::byte> memory() const { return {reinterpret_cast<std::byte*>(mapped_), bytes_}; }

 private:
  FencedAllocation(const DriverApi& driver, size_t fence_bytes)
      : driver_(driver), fence_bytes_(fence_bytes) {}

  absl::Status Map(int64_t bytes);

  const DriverApi& driver_;
  size_t fence_bytes_;
  size_t bytes_ = 0;
  CUdeviceptr reserved_ = 0;
  CUdeviceptr mapped_ = 0;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_FENCED_ALLOCATION_H_
