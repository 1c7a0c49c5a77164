#include "runner/heap/guarded_heap.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "runner/fault.h"
#include "runner/mapping.h"

namespace assay::runner {
namespace {

constexpr int64_t kHeapBandBytes = 256;
// No poison, so that copying poison over a band shows too.
constexpr uint8_t kHeapBandByte = 0xc3;
// Making a block is slow, so some are kept: more within a request, and less between two.
constexpr int64_t kMostSpareBytes = 256 << 20;
constexpr int64_t kMostKeptBytes = 64 << 20;

std::array<std::span<std::byte>, 2> BandsAround(std::span<std::byte> used, const Block& block) {
  return {std::span(used.data() + used.size(), block.memory.data() + block.memory.size()),
          std::span(used.data() - kHeapBandBytes, used.data())};
}

}  // namespace

void GuardedHeap::set_poison(std::optional<uint8_t> poison) {
  const std::lock_guard lock(mutex_);
  poison_ = poison;
}

std::optional<uint8_t> GuardedHeap::poison() const {
  const std::lock_guard lock(mutex_);
  return poison_;
}

void GuardedHeap::HoldFreed() {
  const std::lock_guard lock(mutex_);
  holding_ = traits_.runs_behind;
}

void* GuardedHeap::Allocate(int64_t bytes, void* stream) {
  constexpr int64_t kMostBytes = int64_t{1} << 46;
  if (bytes <= 0 || bytes > kMostBytes) return nullptr;
  const std::lock_guard lock(mutex_);
  if (!holding_ && freed_bytes_ > kMostSpareBytes && blocks_->Wait().ok()) RecycleFreed();
  absl::StatusOr<Piece> piece = Place(bytes);
  if (!piece.ok()) return nullptr;
  if (poison_) {
    absl::Status filled = blocks_->Fill(piece->used, *poison_, stream);
    for (const std::span<std::byte> band : BandsAround(piece->used, piece->block)) {
      if (!band.empty()) filled.Update(blocks_->Fill(band, kHeapBandByte, stream));
    }
    piece->is_watched = filled.ok();
  }
  void* const address = piece->used.data();
  in_use_.emplace(address, *std::move(piece));
  return address;
}

absl::StatusOr<GuardedHeap::Piece> GuardedHeap::Place(int64_t bytes) {
  const int64_t padded = RoundUp(bytes, traits_.alignment);
  const bool has_margins = in_use_.size() + freed_.size() < traits_.most_in_use;
  ASSAY_ASSIGN_OR_RETURN(Block block, has_margins ? TakeBlock(kHeapBandBytes + padded)
                                                  : blocks_->MakePlain(kHeapBandBytes + padded));
  const std::span<std::byte> used = block.memory.last(padded).first(bytes);
  return Piece{std::move(block), has_margins, used, /*is_watched=*/false};
}

absl::StatusOr<Block> GuardedHeap::TakeBlock(int64_t bytes) {
  // With few sizes, a spare block soon fits.
  const auto step = static_cast<int64_t>(std::bit_floor<uint64_t>(bytes) / 4);
  bytes = RoundUp(bytes, std::max(step, traits_.granule));
  const auto spare = spare_.find(bytes);
  if (spare == spare_.end()) return blocks_->Make(bytes);
  spare_bytes_ -= bytes;
  return std::move(spare_.extract(spare).mapped());
}

bool GuardedHeap::Free(void* address) {
  const std::lock_guard lock(mutex_);
  auto node = in_use_.extract(address);
  if (!node) return false;
  freed_bytes_ += std::ssize(node.mapped().block.memory);
  freed_.push_back(std::move(node.mapped()));
  if (!traits_.runs_behind) RecycleFreed();
  return true;
}

void GuardedHeap::Check(Piece& piece) {
  if (!piece.is_watched || !overrun_.ok()) return;
  for (const std::span<std::byte> band : BandsAround(piece.used, piece.block)) {
    const absl::StatusOr<int64_t> changed = FirstOtherThan(kHeapBandByte, band, memory_);
    overrun_.Update(changed.status());
    if (!changed.ok() || *changed == std::ssize(band)) continue;
    overrun_.Update(
        KernelFault(Fault::kAllocationOverrun,
                    fmt::format("the kernel wrote at byte {} of a tensor of {} that it allocated",
                                band.data() + *changed - piece.used.data(),
                                Counted(std::ssize(piece.used), "byte"))));
  }
}

void GuardedHeap::RecycleFreed() {
  for (Piece& piece : freed_) {
    Check(piece);
    const int64_t bytes = std::ssize(piece.block.memory);
    if (!piece.has_margins || spare_bytes_ + bytes > kMostSpareBytes ||
        spare_.size() >= traits_.most_in_use) {
      continue;
    }
    spare_bytes_ += bytes;
    spare_.emplace(bytes, std::move(piece.block));
  }
  freed_.clear();
  freed_bytes_ = 0;
}

absl::Status GuardedHeap::CheckBands() {
  const std::lock_guard lock(mutex_);
  for (auto& [address, piece] : in_use_) Check(piece);
  if (holding_) {
    for (Piece& piece : freed_) Check(piece);
  } else {
    RecycleFreed();
  }
  return std::exchange(overrun_, absl::OkStatus());
}

void GuardedHeap::EndRequest() {
  const std::lock_guard lock(mutex_);
  poison_.reset();
  holding_ = false;
  RecycleFreed();
  overrun_ = absl::OkStatus();
  // What the kernel keeps is not read back after each later launch.
  for (auto& [address, piece] : in_use_) piece.is_watched = false;
  while (spare_bytes_ > kMostKeptBytes) {
    spare_bytes_ -= spare_.extract(std::prev(spare_.end())).key();
  }
}

std::span<const std::byte> GuardedHeap::Near(uintptr_t address) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return {};
  for (const auto& [first, piece] : in_use_) {
    const auto begin = reinterpret_cast<uintptr_t>(piece.block.memory.data());
    if (piece.has_margins && address + Block::kMarginBytes >= begin &&
        address < begin + piece.block.memory.size() + Block::kMarginBytes) {
      return piece.used;
    }
  }
  return {};
}

}  // namespace assay::runner
