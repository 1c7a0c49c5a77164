#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/status.h"
#include "runner/heap/blocks.h"
#include "runner/mapping.h"

namespace assay::runner {
namespace {

class CpuBlocks final : public Blocks {
 public:
  // Each block takes up to three of the 65,530 mappings that Linux allows.
  Traits traits() const override {
    return {.alignment = 64, .granule = PageBytes(), .runs_behind = false, .most_in_use = 4096};
  }

  absl::StatusOr<Block> Make(int64_t bytes) override {
    ASSAY_ASSIGN_OR_RETURN(Mapping made, Mapping::Create(bytes, -1, Block::kMarginBytes));
    const auto mapping = std::make_shared<Mapping>(std::move(made));
    return Block{{mapping->data(), mapping->data() + mapping->size()}, mapping};
  }

  absl::StatusOr<Block> MakePlain(int64_t bytes) override {
    auto* const memory = static_cast<std::byte*>(std::aligned_alloc(traits().alignment, bytes));
    if (memory == nullptr) return ResourceExhausted("cannot allocate {} bytes", bytes);
    return Block{{memory, memory + bytes}, std::shared_ptr<void>(memory, std::free)};
  }

  absl::Status Fill(std::span<std::byte> memory, uint8_t byte, void* /*stream*/) override {
    std::ranges::fill(memory, std::byte{byte});
    return absl::OkStatus();
  }

  absl::Status Wait() override { return absl::OkStatus(); }
};

}  // namespace

std::unique_ptr<Blocks> MakeCpuBlocks() { return std::make_unique<CpuBlocks>(); }

}  // namespace assay::runner
