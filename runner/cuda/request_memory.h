// Finds device memory for a request's buffers and workspace, of the kind that the request asks for.
#ifndef ASSAY_RUNNER_CUDA_REQUEST_MEMORY_H_
#define ASSAY_RUNNER_CUDA_REQUEST_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/status.h"
#include "runner/cuda/allocation.h"
#include "runner/cuda/fenced_allocation.h"
#include "runner/device.h"
#include "wire/runner.pb.h"

namespace assay::runner {

// Small allocations are kept for the next request, because making and freeing them is slow.
class RequestMemory {
 public:
  // Each call gives memory of its own, which lasts until `EndRequest`.
  absl::StatusOr<std::byte*> ForBuffer(const wire::Request& request, const wire::Span& buffer);
  absl::StatusOr<Scratch> ForWorkspace(const wire::Request& request, int64_t bytes);

  // The GPU must be idle.
  void EndRequest();

 private:
  absl::StatusOr<std::span<std::byte>> Next(const wire::Request& request, int64_t bytes);

  size_t taken_ = 0;
  std::vector<Allocation> plain_;
  std::vector<std::unique_ptr<FencedAllocation>> fenced_;
  std::vector<Allocation> exact_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_REQUEST_MEMORY_H_
