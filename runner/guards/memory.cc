#include "runner/guards/memory.h"

#include <algorithm>
#include <vector>

namespace assay::runner {

absl::StatusOr<int64_t> FirstOtherThan(uint8_t byte, std::span<const std::byte> span,
                                       Memory& memory) {
  if (span.empty()) return 0;
  std::vector<uint8_t> copy(span.size());
  ASSAY_RETURN_IF_ERROR(memory.CopyOut(copy.data(), span.data(), std::ssize(span)));
  // Comparing the copy with itself shifted by one byte is as quick as memcmp, and settles the usual
  // case, in which nothing changed.
  if (copy[0] == byte && std::equal(copy.begin() + 1, copy.end(), copy.begin())) {
    return std::ssize(copy);
  }
  return std::ranges::find_if(copy, [&](uint8_t got) { return got != byte; }) - copy.begin();
}

}  // namespace assay::runner
