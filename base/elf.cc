#include "base/elf.h"

#include <string_view>

namespace assay {

absl::StatusOr<Elf64_Ehdr> ReadElfHeader(int fd) {
  const auto magic = ReadElfTable<char>(fd, 0, SELFMAG);
  if (!magic.ok() || std::string_view(magic->data(), SELFMAG) != ELFMAG) {
    return InvalidArgument("not a Linux program or library (an ELF file)");
  }
  ASSAY_ASSIGN_OR_RETURN(const auto headers, ReadElfTable<Elf64_Ehdr>(fd, 0, 1));
  return headers[0];
}

}  // namespace assay
