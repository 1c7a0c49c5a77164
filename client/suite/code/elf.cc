#include "client/suite/code/elf.h"

#include <algorithm>

#include "base/elf.h"

namespace assay::client {
namespace {

absl::StatusOr<std::string> ReadStrings(const InputFile& file, uint64_t offset, uint64_t bytes) {
  ASSAY_ASSIGN_OR_RETURN(const auto table, ReadElfTable<char>(file.fd(), offset, bytes));
  return std::string(table.begin(), table.end());
}

std::string StringAt(std::string_view table, uint64_t offset) {
  constexpr size_t kLongest = 1 << 16;
  const std::string_view rest = table.substr(std::min<uint64_t>(offset, table.size()), kLongest);
  return std::string(rest.substr(0, rest.find('\0')));
}

bool HasString(const std::string& table, const std::string& name) {
  return table.find(name + '\0') != std::string::npos;
}

absl::StatusOr<std::string> ReadDynamicStrings(const InputFile& file,
                                               const std::vector<Elf64_Phdr>& segments,
                                               const std::vector<Elf64_Dyn>& entries) {
  const auto address = std::ranges::find(entries, DT_STRTAB, &Elf64_Dyn::d_tag);
  const auto size = std::ranges::find(entries, DT_STRSZ, &Elf64_Dyn::d_tag);
  if (address == entries.end() || size == entries.end()) return std::string();
  for (const Elf64_Phdr& segment : segments) {
    const uint64_t inside = address->d_un.d_ptr - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && inside < segment.p_filesz) {
      return ReadStrings(file, segment.p_offset + inside, size->d_un.d_val);
    }
  }
  return InvalidArgument("the ELF file is damaged: its table of names lies outside it");
}

// Reads the segments, as the loader does, because a stripped file may have no sections.
absl::Status ReadDynamicSegment(const InputFile& file, const Elf64_Ehdr& header, ElfInfo& info) {
  constexpr uint64_t kMostEntries = 4096;
  ASSAY_ASSIGN_OR_RETURN(const auto segments,
                         ReadElfTable<Elf64_Phdr>(file.fd(), header.e_phoff, header.e_phnum));
  const auto dynamic = std::ranges::find(segments, uint32_t{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  if (dynamic == segments.end()) return absl::OkStatus();
  const uint64_t count = std::min(dynamic->p_filesz / sizeof(Elf64_Dyn), kMostEntries);
  ASSAY_ASSIGN_OR_RETURN(auto entries,
                         ReadElfTable<Elf64_Dyn>(file.fd(), dynamic->p_offset, count));
  entries.erase(std::ranges::find(entries, DT_NULL, &Elf64_Dyn::d_tag), entries.end());
  ASSAY_ASSIGN_OR_RETURN(const std::string strings, ReadDynamicStrings(file, segments, entries));
  for (const Elf64_Dyn& entry : entries) {
    if (entry.d_tag == DT_NEEDED) info.needed.push_back(StringAt(strings, entry.d_un.d_val));
    if (entry.d_tag == DT_RPATH) info.rpath = StringAt(strings, entry.d_un.d_val);
    if (entry.d_tag == DT_RUNPATH) info.runpath = StringAt(strings, entry.d_un.d_val);
  }
  info.uses_cuda =
      std::ranges::any_of(info.needed, IsCudaLibrary) || HasString(strings, "assay_cuda_error");
  return absl::OkStatus();
}

// With a static runtime, only the sections that nvcc adds give CUDA away.
absl::StatusOr<bool> HasDeviceCode(const InputFile& file, const Elf64_Ehdr& header) {
  ASSAY_ASSIGN_OR_RETURN(const auto sections,
                         ReadElfTable<Elf64_Shdr>(file.fd(), header.e_shoff, header.e_shnum));
  if (header.e_shstrndx >= sections.size()) return false;
  const Elf64_Shdr& table = sections[header.e_shstrndx];
  ASSAY_ASSIGN_OR_RETURN(const std::string names,
                         ReadStrings(file, table.sh_offset, table.sh_size));
  return HasString(names, ".nv_fatbin") || HasString(names, ".nvFatBinSegment");
}

}  // namespace

absl::StatusOr<ElfInfo> ReadElf(const InputFile& file) {
  ASSAY_ASSIGN_OR_RETURN(const Elf64_Ehdr header, ReadElfHeader(file.fd()));
  ElfInfo info;
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) return info;
  if (header.e_type == ET_REL) return InvalidArgument("an object file, which is not linked yet");
  info.machine = header.e_machine;
  ASSAY_RETURN_IF_ERROR(ReadDynamicSegment(file, header, info));
  ASSAY_ASSIGN_OR_RETURN(const bool has_device_code, HasDeviceCode(file, header));
  info.uses_cuda |= has_device_code;
  return info;
}

bool IsCudaLibrary(std::string_view soname) {
  const auto starts_soname = [&](std::string_view prefix) { return soname.starts_with(prefix); };
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{
          "libcuda.so", "libcudart.so", "libcublas.so", "libcublasLt.so", "libcufft.so",
          "libcufftw.so", "libcufile.so", "libcupti.so", "libcurand.so", "libcusolver.so",
          "libcusolverMg.so", "libcusparse.so", "libnpp", "libnvJitLink.so", "libnvToolsExt.so",
          "libnvfatbin.so", "libnvidia-", "libnvjpeg.so", "libnvrtc"},
      starts_soname);
}

}  // namespace assay::client
