#include <utility>

#include "base/status.h"
#include "runner/cuda/allocation.h"
#include "runner/cuda/capture_mode_guard.h"
#include "runner/cuda/cuda.h"
#include "runner/cuda/errors.h"
#include "runner/cuda/fenced_allocation.h"

namespace assay::runner {
namespace {

// A framework allocates during a capture too, which CUDA allows only in the relaxed mode.
class CudaBlocks final : public Blocks {
 public:
  Traits traits() const override {
    return {
        .alignment = kCudaAlignment, .granule = 2 << 20, .runs_behind = true, .most_in_use = 512};
  }

  absl::StatusOr<Block> Make(int64_t bytes) override {
    ASSAY_ASSIGN_OR_RETURN(const CaptureModeGuard relaxed,
                           CaptureModeGuard::Enter(cudaStreamCaptureModeRelaxed));
    ASSAY_ASSIGN_OR_RETURN(std::shared_ptr<FencedAllocation> fenced,
                           FencedAllocation::Create(bytes, Block::kMarginBytes));
    return Block{fenced->memory(), std::move(fenced)};
  }

  absl::StatusOr<Block> MakePlain(int64_t bytes) override {
    ASSAY_ASSIGN_OR_RETURN(const CaptureModeGuard relaxed,
                           CaptureModeGuard::Enter(cudaStreamCaptureModeRelaxed));
    auto allocation = std::make_shared<Allocation>();
    ASSAY_ASSIGN_OR_RETURN(std::byte* const memory, allocation->Reserve(bytes));
    return Block{{memory, memory + bytes}, std::move(allocation)};
  }

  absl::Status Fill(std::span<std::byte> memory, uint8_t byte, void* stream) override {
    return Check(
        cudaMemsetAsync(memory.data(), byte, memory.size(), static_cast<cudaStream_t>(stream)),
        "cannot fill GPU memory");
  }

  absl::Status Wait() override { return Check(cudaDeviceSynchronize(), "cannot wait for the GPU"); }
};

}  // namespace

std::unique_ptr<Blocks> MakeCudaBlocks() { return std::make_unique<CudaBlocks>(); }

}  // namespace assay::runner
