// The client's parsers.
#include <elf.h>
#include <sys/mman.h>

#include <algorithm>

#include "base/fd.h"
#include "base/text.h"
#include "client/suite/code/elf.h"
#include "client/suite/code/imports.h"
#include "client/suite/code/includes.h"
#include "client/suite/read/suite.h"
#include "tests/fuzz/targets.h"

namespace assay::fuzz {
namespace {

client::InputFile FileOf(std::string_view bytes) {
  const Fd memory(memfd_create("input", MFD_CLOEXEC));
  Require(WriteAll(memory.get(), bytes).ok(), "the input can be written");
  return client::InputFile::Open(fmt::format("/proc/self/fd/{}", memory.get())).value();
}

template <typename T>
std::string BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

bool ReadsAsSuite(std::string_view input) {
  // Only a path that is absolute could reach this machine's files.
  if (input.find('/') != std::string_view::npos) return false;
  client::Uploads uploads;
  client::LocalFiles files(uploads);
  client::SuiteLimits limits;
  limits.nodes.most = 20'000;
  const auto suite = client::ReadSuite(std::string(input), "/absent/s.yaml", limits, files);
  if (!suite.ok()) {
    const std::string message = Message(suite.status());
    Require(message.starts_with("/absent/s.yaml:"), "an error starts with its place");
    Require(Printable(message) == message, "an error is printable");
    return false;
  }
  Require(v1::Suite().ParseFromString(suite->SerializeAsString()), "the daemon can parse a suite");
  return true;
}

bool ReadsAsTensors(std::string_view input) {
  const auto tensors = client::ReadTensorFile(FileOf(input), ".safetensors");
  if (!tensors.ok()) return false;
  for (const auto& [key, tensor] : *tensors) {
    if (!tensor.ok()) continue;
    const std::optional<int64_t> bytes = CheckedBytes(tensor->type);
    Require(bytes && tensor->offset > 0 && tensor->offset + *bytes <= std::ssize(input),
            "a tensor lies inside its file");
  }
  return true;
}

std::vector<std::string> NpySeeds() {
  const std::string matrix = "{'descr': '>f2', 'fortran_order': True, 'shape': (2, 3L), }\n";
  const std::string empty = "{'descr': '|b1', 'fortran_order': False, 'shape': (0,)}  \n";
  const auto start = [](uint16_t version) { return "\x93NUMPY" + BytesOf(version); };
  return {start(1) + BytesOf<uint16_t>(matrix.size()) + matrix + std::string(12, 'x'),
          start(3) + BytesOf<uint32_t>(empty.size()) + empty};
}

std::vector<std::string> SafetensorsSeeds() {
  const std::string header = R"({"__metadata__":{"format":"pt"},
      "a":{"dtype":"BF16","shape":[2,1],"data_offsets":[0,4]},
      "b":{"dtype":"U16","shape":[],"data_offsets":[4,6]}}  )";
  return {BytesOf<uint64_t>(header.size()) + header + "123456"};
}

std::vector<std::string> ElfSeeds() {
  struct Image {
    Elf64_Ehdr header;
    Elf64_Phdr load, dynamic;
    Elf64_Shdr names;
    std::array<Elf64_Dyn, 5> entries;
    std::array<char, 32> strings;
  } image = {};
  std::ranges::copy(std::string_view(ELFMAG "\2\1"), image.header.e_ident);
  image.header.e_phoff = offsetof(Image, load);
  image.header.e_phnum = 2;
  image.header.e_shoff = offsetof(Image, names);
  image.header.e_shnum = 1;
  image.load.p_type = PT_LOAD;
  image.load.p_filesz = sizeof image;
  image.dynamic.p_type = PT_DYNAMIC;
  image.dynamic.p_offset = offsetof(Image, entries);
  image.dynamic.p_filesz = sizeof image.entries;
  image.names.sh_offset = offsetof(Image, strings);
  image.names.sh_size = sizeof image.strings;
  image.entries = {{{DT_STRTAB, {offsetof(Image, strings)}},
                    {DT_STRSZ, {sizeof image.strings}},
                    {DT_NEEDED, {0}},
                    {DT_RUNPATH, {8}}}};
  image.strings = {"liba.so\0$ORIGIN\0.nv_fatbin"};
  return {BytesOf(image)};
}

bool ReadsAsElf(std::string_view input) { return client::ReadElf(FileOf(input)).ok(); }

bool HasIncludes(std::string_view input) {
  const client::Includes includes = client::ScanIncludes(input);
  for (const client::HeaderName& header : includes.headers) {
    Require(!header.path.empty() && header.path.find('\n') == std::string::npos,
            "a header's name is one line");
  }
  return !includes.headers.empty();
}

std::vector<std::string> IncludesSeeds() {
  return {
      "# include \"a.h\" // c\n/* c */#include \\\n<b.h>\n#define H \"c.h\"\n#include H\n"
      "#if __has_include(<d.h>)\nauto s = R\"x(\")x\"; char c = '\\'';\n"};
}

bool HasImports(std::string_view input) {
  const std::vector<client::Import> imports = client::ScanImports(input);
  for (const client::Import& import : imports) {
    for (const std::string& part : import.parts) {
      Require(!part.empty() && part.find_first_of("./") == std::string::npos,
              "a part of a module's name is one component of a path");
    }
  }
  return !imports.empty();
}

std::vector<std::string> ImportsSeeds() {
  return {
      "import a.b as c, d # e\nfrom ..f import (g,\n h)\n\"\"\"i\"\"\"\nfrom j \\\n import *\n"};
}

}  // namespace

Target SuiteTarget() { return {"suite", ReadsAsSuite, SampleSuites}; }
Target NpyTarget() { return {"npy", ReadsAsTensors, NpySeeds}; }
Target SafetensorsTarget() { return {"safetensors", ReadsAsTensors, SafetensorsSeeds}; }
Target ElfTarget() { return {"elf", ReadsAsElf, ElfSeeds}; }
Target IncludesTarget() { return {"includes", HasIncludes, IncludesSeeds}; }
Target ImportsTarget() { return {"imports", HasImports, ImportsSeeds}; }

}  // namespace assay::fuzz
