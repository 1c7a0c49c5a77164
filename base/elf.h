// Reads the tables of an ELF file, which may be damaged or hostile.
#ifndef ASSAY_BASE_ELF_H_
#define ASSAY_BASE_ELF_H_

#include <elf.h>

#include <cstdint>
#include <vector>

#include "base/fd.h"
#include "base/status.h"

namespace assay {

// Both functions fail with INVALID_ARGUMENT. The message describes the file, as in "a damaged or
// truncated ELF file".

absl::StatusOr<Elf64_Ehdr> ReadElfHeader(int fd);

template <typename Entry>
absl::StatusOr<std::vector<Entry>> ReadElfTable(int fd, uint64_t offset, uint64_t count) {
  constexpr uint64_t kMostBytes = 128 << 20;
  if (count <= kMostBytes / sizeof(Entry) && offset < uint64_t{1} << 56) {
    std::vector<Entry> table(count);
    const int64_t bytes = count * sizeof(Entry);
    if (ReadAt(fd, offset, table.data(), bytes).value_or(-1) == bytes) return table;
  }
  return InvalidArgument("a damaged or truncated ELF file");
}

}  // namespace assay

#endif  // ASSAY_BASE_ELF_H_
