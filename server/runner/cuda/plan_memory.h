// Finds device memory for a plan's buffers and workspace, of the kind that the plan asks for.
#ifndef ASSAY_SERVER_RUNNER_CUDA_PLAN_MEMORY_H_
#define ASSAY_SERVER_RUNNER_CUDA_PLAN_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/status.h"
#include "runner/runner.pb.h"
#include "server/runner/cuda/allocation.h"
#include "server/runner/cuda/fenced_allocation.h"
#include "server/runner/device.h"

namespace assay::runner {

// Small allocations are kept for the next plan, because making and freeing them is slow.
class PlanMemory {
 public:
  // Each call gives memory of its own, which lasts until `EndPlan`.
  absl::StatusOr<std::byte*> ForBuffer(const wire::Plan& plan, const wire::Span& buffer);
  absl::StatusOr<Scratch> ForWorkspace(const wire::Plan& plan, int64_t bytes);

  // The GPU must be idle.
  void EndPlan();

 private:
  absl::StatusOr<std::span<std::byte>> Next(const wire::Plan& plan, int64_t bytes);

  size_t taken_ = 0;
  std::vector<Allocation> plain_;
  std::vector<std::unique_ptr<FencedAllocation>> fenced_;
  std::vector<Allocation> exact_;
};

}  // namespace assay::runner

#endif  // ASSAY_SERVER_RUNNER_CUDA_PLAN_MEMORY_H_
