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
  static absl::StatusOr<std::unique_ptr<FencedAllocation>> Create(int64_t bytes);
  FencedAllocation(const FencedAllocation&) = delete;
  FencedAllocation& operator=(const FencedAllocation&) = delete;
  // The GPU must be idle: unlike cudaFree, unmapping does not wait for it.
  ~FencedAllocation();

  // All of the memory between the fences, which may be more than was asked for.
  std::span<std::byte> memory() const { return {reinterpret_cast<std::byte*>(mapped_), bytes_}; }

 private:
  explicit FencedAllocation(const DriverApi& driver) : driver_(driver) {}

  absl::Status Map(int64_t bytes);

  const DriverApi& driver_;
  size_t bytes_ = 0;
  CUdeviceptr reserved_ = 0;
  CUdeviceptr mapped_ = 0;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_FENCED_ALLOCATION_H_
