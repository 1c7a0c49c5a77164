#include "server/host/compile/binary_check.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <vector>

#include "base/elf.h"
#include "base/text.h"
#include "server/host/spawn/scratch.h"

namespace assay::host {
namespace {

std::string MachineName(int machine) {
  switch (machine) {
    case EM_X86_64:
      return "x86-64";
    case EM_AARCH64:
      return "AArch64";
    case EM_386:
      return "32-bit x86";
    case EM_ARM:
      return "32-bit Arm";
    case EM_PPC64:
      return "POWER";
    case EM_RISCV:
      return "RISC-V";
    default:
      return fmt::format("ELF machine {}", machine);
  }
}

template <typename T>
absl::StatusOr<T> WithVerb(absl::StatusOr<T> read) {
  if (read.ok()) return read;
  return InvalidArgument("is {}", Message(read.status()));
}

struct ElfFile {
  template <typename Entry>
  absl::StatusOr<std::vector<Entry>> Table(uint64_t offset, uint64_t count) const {
    return WithVerb(ReadElfTable<Entry>(file.get(), offset, count));
  }

  Fd file;
  Elf64_Ehdr header{};
};

absl::StatusOr<ElfFile> OpenElf(const std::string& path) {
  absl::StatusOr<Fd> file = Open(path, O_RDONLY);
  if (!file.ok()) return AsServiceFault(file.status());
  ASSAY_ASSIGN_OR_RETURN(const Elf64_Ehdr header, WithVerb(ReadElfHeader(file->get())));
  return ElfFile{*std::move(file), header};
}

absl::StatusOr<ElfFile> OpenElfForHost(const std::string& path) {
  ASSAY_ASSIGN_OR_RETURN(const ElfFile self, OpenElf("/proc/self/exe"));
  ASSAY_ASSIGN_OR_RETURN(ElfFile elf, OpenElf(path));
  if (elf.header.e_machine != self.header.e_machine) {
    return InvalidArgument("is built for another architecture: {}, and this host is {}",
                           MachineName(elf.header.e_machine), MachineName(self.header.e_machine));
  }
  if (elf.header.e_ident[EI_CLASS] != ELFCLASS64) return InvalidArgument("is not 64-bit code");
  return elf;
}

}  // namespace

absl::Status CheckRunsHere(const std::string& path) {
  ASSAY_ASSIGN_OR_RETURN(const ElfFile elf, OpenElfForHost(path));
  if (elf.header.e_type != ET_EXEC && elf.header.e_type != ET_DYN) {
    return InvalidArgument("is not a linked program");
  }
  ASSAY_ASSIGN_OR_RETURN(const auto segments,
                         elf.Table<Elf64_Phdr>(elf.header.e_phoff, elf.header.e_phnum));
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_INTERP) continue;
    ASSAY_ASSIGN_OR_RETURN(
        auto loader, elf.Table<char>(segment.p_offset, std::min<uint64_t>(segment.p_filesz, 256)));
    loader.push_back('\0');
    // Only the system's folders are looked in, so that this tells nothing of other files.
    const std::string_view name = loader.data();
    const bool in_system = (name.starts_with("/lib") || name.starts_with("/usr/lib")) &&
                           name.find("..") == std::string_view::npos;
    if (in_system && access(loader.data(), X_OK) != 0) {
      return InvalidArgument("needs the loader {}, which this host lacks", Printable(name));
    }
    break;
  }
  return absl::OkStatus();
}

absl::Status CheckExports(const std::string& path, std::string_view function) {
  ASSAY_ASSIGN_OR_RETURN(const ElfFile elf, OpenElfForHost(path));
  if (elf.header.e_type != ET_DYN) return InvalidArgument("is not a shared library");
  ASSAY_ASSIGN_OR_RETURN(const auto sections,
                         elf.Table<Elf64_Shdr>(elf.header.e_shoff, elf.header.e_shnum));
  const auto table = std::ranges::find(sections, SHT_DYNSYM, &Elf64_Shdr::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) return absl::OkStatus();
  const Elf64_Shdr& strings = sections[table->sh_link];
  ASSAY_ASSIGN_OR_RETURN(auto names, elf.Table<char>(strings.sh_offset, strings.sh_size));
  names.push_back('\0');
  ASSAY_ASSIGN_OR_RETURN(
      const auto symbols,
      elf.Table<Elf64_Sym>(table->sh_offset, table->sh_size / sizeof(Elf64_Sym)));

  const std::string mangled = fmt::format("_Z{}{}", function.size(), function);
  std::string advice = "declare it with ASSAY_EXPORT, or name another `entry`";
  for (const Elf64_Sym& symbol : symbols) {
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= names.size()) continue;
    const char* start = &names[symbol.st_name];
    const std::string_view name(start, strnlen(start, mangled.size()));
    if (name == function) return absl::OkStatus();
    if (name == mangled) advice = "it has C++ linkage, so put ASSAY_EXPORT before it";
  }
  return InvalidArgument("does not export `{}`: {}", function, advice);
}

}  // namespace assay::host
