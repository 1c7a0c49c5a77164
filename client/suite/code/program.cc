#include "client/suite/code/program.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <optional>
#include <set>

#include "base/text.h"
#include "client/suite/code/elf.h"
#include "client/suite/files/paths.h"
#include "client/suite/spelling_hints.h"

namespace assay::client {
namespace {

namespace fs = std::filesystem;

struct LinkedObject {
  fs::path path;
  ElfInfo elf;
  // Unlike RUNPATH, RPATH also serves the libraries that an object brings in.
  std::vector<fs::path> inherited_rpath = {};
};

void AppendFolders(const std::string& list, const fs::path& origin,
                   std::vector<fs::path>& folders) {
  for (const absl::string_view folder : absl::StrSplit(list, ':', absl::SkipEmpty())) {
    folders.emplace_back(absl::StrReplaceAll(
        folder, {{"$ORIGIN", origin.string()}, {"${ORIGIN}", origin.string()}}));
  }
}

// Follows the loader's order, up to where it turns to the system's folders.
std::optional<LinkedObject> FindLibrary(const std::string& soname, const LinkedObject& user) {
  const fs::path origin = user.path.parent_path();
  std::vector<fs::path> rpath;
  if (user.elf.runpath.empty()) AppendFolders(user.elf.rpath, origin, rpath);
  rpath.insert(rpath.end(), user.inherited_rpath.begin(), user.inherited_rpath.end());
  std::vector<fs::path> folders;
  if (user.elf.runpath.empty()) folders = rpath;
  if (const char* list = std::getenv("LD_LIBRARY_PATH")) AppendFolders(list, origin, folders);
  AppendFolders(user.elf.runpath, origin, folders);
  for (const fs::path& folder : folders) {
    const absl::StatusOr<InputFile> file = InputFile::Open(folder / soname);
    const absl::StatusOr<ElfInfo> elf = file.ok() ? ReadElf(*file) : file.status();
    if (elf.ok() && elf->machine == user.elf.machine)
      return LinkedObject{folder / soname, *elf, rpath};
  }
  return std::nullopt;
}

bool IsInSystemFolder(const fs::path& library) {
  const fs::path real = RealPath(library);
  return std::ranges::any_of(std::array{"/lib", "/lib64", "/usr/lib", "/usr/lib64"},
                             [&](const char* folder) { return IsWithin(real, folder); });
}

// These work only with the loader that they were built with.
bool IsPartOfGlibc(std::string_view soname) {
  return std::ranges::any_of(
      std::array{"ld-linux", "libc.so", "libdl.so", "libm.so", "libpthread.so", "librt.so"},
      [&](const char* prefix) { return soname.starts_with(prefix); });
}

absl::Status AddLibraries(LinkedObject root, LocalFiles& files, v1::GoogleTestProgram& program) {
  std::set<std::string> sent;
  for (std::deque<LinkedObject> queue = {std::move(root)}; !queue.empty(); queue.pop_front()) {
    const LinkedObject& user = queue.front();
    for (const std::string& soname : user.elf.needed) {
      if (sent.contains(soname) || IsPartOfGlibc(soname) || IsCudaLibrary(soname)) continue;
      if (soname.find('/') != std::string::npos) {
        if (IsInSystemFolder(soname)) continue;
        return InvalidArgument(
            "{} needs the library {} by its path, which the host will not have; link that library "
            "with -Wl,-soname,NAME",
            user.path.string(), Quoted(soname));
      }
      std::optional<LinkedObject> library = FindLibrary(soname, user);
      if (!library || IsInSystemFolder(library->path)) continue;
      sent.insert(soname);
      ASSAY_ASSIGN_OR_RETURN(*program.add_libraries(), files.AddAs(library->path, soname));
      queue.push_back(*std::move(library));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status AddProgram(const fs::path& path, LocalFiles& files, v1::GoogleTestProgram& program) {
  ASSAY_ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  ASSAY_ASSIGN_OR_RETURN(*program.mutable_program(), files.AddAs(path, path.filename()));
  ASSAY_ASSIGN_OR_RETURN(const std::string start, file.Read(0, 2));
  if (start == "#!") return absl::OkStatus();
  const absl::StatusOr<ElfInfo> elf = ReadElf(file);
  if (!elf.ok()) return WithContext(elf.status(), path.string());
  return AddLibraries({RealPath(path), *elf}, files, program);
}

absl::Status AddData(const fs::path& base, const std::string& name, LocalFiles& files,
                     google::protobuf::RepeatedPtrField<v1::File>& sent) {
  const fs::path local = base / name;
  const fs::path absolute = AbsoluteNormal(local);
  const fs::path remote = IsWithin(absolute, AbsoluteNormal(base))
                              ? absolute.lexically_relative(AbsoluteNormal(base))
                              : absolute.filename();
  std::vector<fs::path> paths = {local};
  if (IsFolder(local)) {
    ASSAY_ASSIGN_OR_RETURN(paths, FilesBelow(local));
  }
  std::map<std::string, std::string> digests;
  for (const v1::File& file : sent) digests[file.path()] = file.digest();
  for (const fs::path& path : paths) {
    const fs::path place = path == local ? remote : remote / path.lexically_relative(local);
    ASSAY_ASSIGN_OR_RETURN(v1::File file, files.AddAs(path, place.lexically_normal()));
    file.set_executable(IsExecutable(path));
    const auto earlier = digests.find(file.path());
    if (earlier == digests.end()) {
      *sent.Add() = std::move(file);
    } else if (earlier->second != file.digest()) {
      return InvalidArgument("two different data files would both be {} on the host",
                             Quoted(file.path()));
    }
  }
  return absl::OkStatus();
}

absl::Status AddVariable(const std::string& assignment,
                         google::protobuf::Map<std::string, std::string>& env) {
  const size_t equals = assignment.find('=');
  if (equals == 0 || equals == std::string::npos) {
    return InvalidArgument("the environment variable {} must be NAME=VALUE", Quoted(assignment));
  }
  env[Printable(assignment.substr(0, equals))] = Printable(assignment.substr(equals + 1));
  return absl::OkStatus();
}

}  // namespace assay::client
