#include "server/workload/arena.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

namespace assay {
namespace {

// Small slots grow by doubling, so that they soon stop moving. Large ones get little spare room.
int64_t SlotBytesFor(int64_t bytes) {
  constexpr int64_t kLeast = 1 << 16;  // A multiple of any page size.
  constexpr int64_t kStep = 1 << 22;
  if (bytes > kStep) return (bytes + kStep - 1) / kStep * kStep;
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max(bytes, kLeast))));
}

int64_t Sum(std::span<const int64_t> sizes) {
  int64_t sum = 0;
  for (const int64_t size : sizes) sum += size;
  return sum;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Arena>> Arena::Create() {
  Fd fd(memfd_create("assay-arena", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!fd || fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0) {
    return SystemError("cannot make an arena");
  }
  return std::unique_ptr<Arena>(new Arena(std::move(fd)));
}

Arena::~Arena() {
  if (data_ != nullptr) munmap(data_, size_);
}

absl::Status Arena::Reserve(std::span<const int64_t> sizes) {
  const auto fits = [](int64_t size, const Slot& slot) { return size <= slot.bytes; };
  if (sizes.size() <= slots_.size() &&
      std::equal(sizes.begin(), sizes.end(), slots_.begin(), fits)) {
    return absl::OkStatus();
  }
  // Memory left over from earlier cases is released if it is much more than this case needs.
  constexpr int64_t kMostSpare = 64 << 20;
  Trim(kMostSpare + Sum(sizes) / 4);

  std::vector<Slot> slots = slots_;
  slots.resize(std::max(slots.size(), sizes.size()));
  int64_t offset = kGuardBytes;
  for (size_t i = 0; i < slots.size(); ++i) {
    slots[i] = {offset, std::max(slots[i].bytes, i < sizes.size() ? SlotBytesFor(sizes[i]) : 0)};
    offset = slots[i].end() + kGuardBytes;
  }
  if (offset > size_) ASSAY_RETURN_IF_ERROR(Grow(offset));
  slots_ = std::move(slots);
  return absl::OkStatus();
}

void Arena::Trim(int64_t keep_bytes) {
  if (capacity() <= keep_bytes) return;
  // If this fails the pages merely stay until the runner ends.
  fallocate(fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, size_);
  slots_.clear();
}

int64_t Arena::capacity() const {
  int64_t bytes = 0;
  for (const Slot& slot : slots_) bytes += slot.bytes;
  return bytes;
}

absl::Status Arena::Grow(int64_t size) {
  if (ftruncate(fd(), size) != 0) return SystemError("cannot grow an arena");
  void* data = data_ == nullptr ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd(), 0)
                                : mremap(data_, size_, size, MREMAP_MAYMOVE);
  if (data == MAP_FAILED) return SystemError("cannot map an arena");
  data_ = static_cast<std::byte*>(data);
  size_ = size;
  return absl::OkStatus();
}

}  // namespace assay
