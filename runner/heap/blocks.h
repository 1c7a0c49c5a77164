// The pieces of a device's memory that a guarded heap hands out.
#ifndef ASSAY_RUNNER_HEAP_BLOCKS_H_
#define ASSAY_RUNNER_HEAP_BLOCKS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"

namespace assay::runner {

// Memory between two stretches of addresses that fault.
struct Block {
  // Narrower than an arena's, since thousands may be alive at once.
  static constexpr int64_t kMarginBytes = 64 << 20;

  std::span<std::byte> memory;
  std::shared_ptr<void> owner;
};

class Blocks {
 public:
  struct Traits {
    int64_t alignment;
    // The least size of a block.
    int64_t granule;
    // A freed block may still be in use until `Wait` has returned.
    bool runs_behind;
    size_t most_in_use;
  };

  virtual ~Blocks() = default;

  virtual Traits traits() const = 0;
  // At least `bytes`, with any contents.
  virtual absl::StatusOr<Block> Make(int64_t bytes) = 0;
  // Memory with no margins, for when too many blocks are in use.
  virtual absl::StatusOr<Block> MakePlain(int64_t bytes) = 0;
  // In order with the other work on `stream`.
  virtual absl::Status Fill(std::span<std::byte> memory, uint8_t byte, void* stream) = 0;
  virtual absl::Status Wait() = 0;
};

std::unique_ptr<Blocks> MakeCpuBlocks();

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_HEAP_BLOCKS_H_
