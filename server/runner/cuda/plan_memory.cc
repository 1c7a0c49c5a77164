#include "server/runner/cuda/plan_memory.h"

#include <algorithm>
#include <bit>

#include "server/runner/mapping.h"

namespace assay::runner {
namespace {

// Other runners share the GPU, and the daemon budgets only for those that are running a case.
constexpr int64_t kKeptAllocationBytes = 32 << 20;

bool IsFenced(const wire::Plan& plan) { return plan.gpu_memory() == wire::Plan::GPU_MEMORY_FENCED; }

bool IsExact(const wire::Plan& plan) {
  return plan.gpu_memory() == wire::Plan::GPU_MEMORY_EXACT ||
         plan.gpu_memory() == wire::Plan::GPU_MEMORY_UNINITIALIZED;
}

bool EndsOnAGuardPage(const wire::Plan& plan, const wire::Span& buffer) {
  return std::ranges::any_of(plan.guard_pages(), [&](const wire::Span& guard) {
    return guard.offset() == buffer.offset() + buffer.bytes();
  });
}

}  // namespace

absl::StatusOr<std::byte*> PlanMemory::ForBuffer(const wire::Plan& plan, const wire::Span& buffer) {
  const int64_t skew = buffer.offset() % kCudaAlignment;
  ASSAY_ASSIGN_OR_RETURN(const std::span<std::byte> memory, Next(plan, skew + buffer.bytes()));
  // A guard page is aligned as a fence is, so this keeps the skew too.
  if (IsFenced(plan) && EndsOnAGuardPage(plan, buffer)) return memory.last(buffer.bytes()).data();
  return memory.data() + skew;
}

absl::StatusOr<Scratch> PlanMemory::ForWorkspace(const wire::Plan& plan, int64_t bytes) {
  const int64_t before = IsExact(plan) ? 0 : Scratch::kBandBytes;
  const bool on_fence = IsFenced(plan) && plan.workspace_on_fence();
  const int64_t after = on_fence ? RoundUp(bytes, kCudaAlignment) - bytes : before;
  const int64_t total = before + bytes + after;
  ASSAY_ASSIGN_OR_RETURN(std::span<std::byte> memory, Next(plan, total));
  memory = on_fence ? memory.last(total) : memory.first(total);
  return Scratch{memory.first(before), memory.subspan(before, bytes), memory.last(after)};
}

absl::StatusOr<std::span<std::byte>> PlanMemory::Next(const wire::Plan& plan, int64_t bytes) {
  if (IsExact(plan)) {
    ASSAY_ASSIGN_OR_RETURN(std::byte* const memory, exact_.emplace_back().Reserve(bytes));
    return std::span(memory, bytes);
  }
  // Doubling lets an allocation soon fit every small case.
  if (bytes < kKeptAllocationBytes) bytes = std::bit_ceil<uint64_t>(bytes);
  const size_t index = taken_++;
  if (!IsFenced(plan)) {
    plain_.resize(std::max(plain_.size(), taken_));
    ASSAY_ASSIGN_OR_RETURN(std::byte* const memory, plain_[index].Reserve(bytes));
    return std::span(memory, bytes);
  }
  fenced_.resize(std::max(fenced_.size(), taken_));
  std::unique_ptr<FencedAllocation>& fenced = fenced_[index];
  if (fenced == nullptr || std::ssize(fenced->memory()) < bytes) {
    fenced.reset();  // First, so that the old and the new are not needed at once.
    ASSAY_ASSIGN_OR_RETURN(fenced, FencedAllocation::Create(bytes));
  }
  return fenced->memory();
}

void PlanMemory::EndPlan() {
  taken_ = 0;
  exact_.clear();
  for (Allocation& plain : plain_) {
    if (plain.bytes() > kKeptAllocationBytes) plain = {};
  }
  for (std::unique_ptr<FencedAllocation>& fenced : fenced_) {
    if (fenced != nullptr && std::ssize(fenced->memory()) > kKeptAllocationBytes) fenced.reset();
  }
}

}  // namespace assay::runner
