#include "runner/cuda/request_memory.h"

#include <algorithm>
#include <bit>

#include "runner/mapping.h"

namespace assay::runner {
namespace {

// Other runners share the GPU, and the daemon budgets only for those that are running a case.
constexpr int64_t kKeptAllocationBytes = 32 << 20;

bool IsFenced(const wire::Request& request) {
  return request.gpu_memory() == wire::Request::GPU_MEMORY_FENCED;
}

bool IsExact(const wire::Request& request) {
  return request.gpu_memory() == wire::Request::GPU_MEMORY_EXACT ||
         request.gpu_memory() == wire::Request::GPU_MEMORY_UNINITIALIZED;
}

bool EndsOnAGuardPage(const wire::Request& request, const wire::Span& buffer) {
  return std::ranges::any_of(request.guard_pages(), [&](const wire::Span& guard) {
    return guard.offset() == buffer.offset() + buffer.bytes();
  });
}

}  // namespace

absl::StatusOr<std::byte*> RequestMemory::ForBuffer(const wire::Request& request,
                                                    const wire::Span& buffer) {
  const int64_t skew = buffer.offset() % kCudaAlignment;
  ASSAY_ASSIGN_OR_RETURN(const std::span<std::byte> memory, Next(request, skew + buffer.bytes()));
  // A guard page is aligned as a fence is, so this keeps the skew too.
  if (IsFenced(request) && EndsOnAGuardPage(request, buffer))
    return memory.last(buffer.bytes()).data();
  return memory.data() + skew;
}

absl::StatusOr<Scratch> RequestMemory::ForWorkspace(const wire::Request& request, int64_t bytes) {
  const int64_t before = IsExact(request) ? 0 : Scratch::kBandBytes;
  const bool on_fence = IsFenced(request) && request.workspace_on_fence();
  const int64_t after = on_fence ? RoundUp(bytes, kCudaAlignment) - bytes : before;
  const int64_t total = before + bytes + after;
  ASSAY_ASSIGN_OR_RETURN(std::span<std::byte> memory, Next(request, total));
  memory = on_fence ? memory.last(total) : memory.first(total);
  return Scratch{memory.first(before), memory.subspan(before, bytes), memory.last(after)};
}

absl::StatusOr<std::span<std::byte>> RequestMemory::Next(const wire::Request& request,
                                                         int64_t bytes) {
  if (IsExact(request)) {
    ASSAY_ASSIGN_OR_RETURN(std::byte* const memory, exact_.emplace_back().Reserve(bytes));
    return std::span(memory, bytes);
  }
  // Doubling lets an allocation soon fit every small case.
  if (bytes < kKeptAllocationBytes) bytes = std::bit_ceil<uint64_t>(bytes);
  const size_t index = taken_++;
  if (!IsFenced(request)) {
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

void RequestMemory::EndRequest() {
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
