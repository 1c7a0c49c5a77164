#include "runner/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

namespace assay::runner {

int64_t PageBytes() { return getpagesize(); }

absl::StatusOr<Mapping> Mapping::Create(int64_t bytes, int fd, int64_t wide_margin) {
  bytes = RoundUp(bytes, PageBytes());
  constexpr int kFresh = MAP_PRIVATE | MAP_ANONYMOUS;
  Mapping mapping;
  // Falls back to narrow margins if the address space is limited.
  for (const int64_t margin : {wide_margin, int64_t{1} << 20}) {
    const auto total = static_cast<size_t>(bytes + 2 * margin);
    void* start = mmap(nullptr, total, PROT_NONE, kFresh | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) continue;
    mapping.reserved_ = {static_cast<std::byte*>(start), total};
    mapping.memory_ = mapping.reserved_.subspan(margin, bytes);
    break;
  }
  const int flags = MAP_FIXED | (fd < 0 ? kFresh : MAP_SHARED);
  if (mapping.reserved_.empty() || (bytes > 0 && mmap(mapping.data(), bytes, PROT_READ | PROT_WRITE,
                                                      flags, fd, 0) == MAP_FAILED)) {
    const int error = errno;
    return SystemError(fmt::format("cannot map {} bytes", bytes), error);
  }
  return mapping;
}

Mapping& Mapping::operator=(Mapping&& other) noexcept {
  std::swap(reserved_, other.reserved_);
  std::swap(memory_, other.memory_);
  return *this;
}

Mapping::~Mapping() {
  if (!reserved_.empty()) munmap(reserved_.data(), reserved_.size());
}

}  // namespace assay::runner
