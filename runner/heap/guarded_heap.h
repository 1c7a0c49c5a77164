// The allocator that a framework is given, so that its tensors are watched as a case's own are.
#ifndef ASSAY_RUNNER_HEAP_GUARDED_HEAP_H_
#define ASSAY_RUNNER_HEAP_GUARDED_HEAP_H_

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "runner/guards/memory.h"
#include "runner/heap/blocks.h"

namespace assay::runner {

// An allocation ends as near to its block's margin as its alignment allows, and has a guard band on
// each side. Safe to use from several threads.
class GuardedHeap {
 public:
  GuardedHeap(std::unique_ptr<Blocks> blocks, Memory& memory)
      : blocks_(std::move(blocks)), traits_(blocks_->traits()), memory_(memory) {}

  // Sets what new allocations are filled with. With nothing they get no bands either.
  void set_poison(std::optional<uint8_t> poison);
  std::optional<uint8_t> poison() const;
  // A captured graph goes on using what was freed while it was captured. So nothing is used again
  // from now until `EndRequest`.
  void HoldFreed();

  // Null if there is no memory.
  void* Allocate(int64_t bytes, void* stream);
  // False if the memory is not from this heap.
  bool Free(void* address);

  // A kernel fault if a band has changed since the last check. The device must be idle.
  absl::Status CheckBands();
  // The device must be idle.
  void EndRequest();

  // As `AllocationFinder`.
  std::span<const std::byte> Near(uintptr_t address);

 private:
  struct Piece {
    Block block;
    bool has_margins;
    std::span<std::byte> used;
    // Its bands are laid and have yet to be checked.
    bool is_watched;
  };

  absl::StatusOr<Piece> Place(int64_t bytes);
  absl::StatusOr<Block> TakeBlock(int64_t bytes);
  void Check(Piece& piece);
  void RecycleFreed();

  const std::unique_ptr<Blocks> blocks_;
  const Blocks::Traits traits_;
  Memory& memory_;
  mutable std::mutex mutex_;
  std::optional<uint8_t> poison_;
  bool holding_ = false;
  absl::Status overrun_;
  std::unordered_map<void*, Piece> in_use_;
  std::vector<Piece> freed_;
  int64_t freed_bytes_ = 0;
  // By size.
  std::multimap<int64_t, Block> spare_;
  int64_t spare_bytes_ = 0;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_HEAP_GUARDED_HEAP_H_
