#include "client/suite/code/python_tree.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "base/fd.h"
#include "base/status.h"
#include "base/text.h"
#include "client/suite/code/imports.h"
#include "client/suite/files/paths.h"
#include "proto/names.h"

namespace assay::client {
namespace {

namespace fs = std::filesystem;

constexpr char kPackageFile[] = "__init__.py";

absl::StatusOr<std::vector<Import>> ImportsOf(const fs::path& file) {
  constexpr int64_t kLongestModule = int64_t{1} << 30;
  ASSAY_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, kLongestModule));
  return ScanImports(text);
}

fs::path Above(fs::path path, int levels) {
  for (; levels > 0 && path.has_relative_path(); --levels) path = path.parent_path();
  return path;
}

// The folder from which `source` is imported. A relative import shows a package even where there is
// no __init__.py.
absl::StatusOr<fs::path> HomeOf(const fs::path& source) {
  ASSAY_ASSIGN_OR_RETURN(const std::vector<Import> imports, ImportsOf(source));
  int level = 0;
  for (const Import& import : imports) level = std::max(level, import.level);
  fs::path home = Above(source, level + 1);
  while (home.has_relative_path() && IsFile(home / kPackageFile)) home = home.parent_path();
  return home;
}

class ModuleSearch {
 public:
  explicit ModuleSearch(std::vector<fs::path> folders) : folders_(std::move(folders)) {}

  absl::Status Run(const fs::path& source) {
    // The packages above the source come last: what they import says little about the source.
    std::vector<fs::path> packages;
    for (fs::path folder = source.parent_path(); folder != folders_[0];
         folder = folder.parent_path()) {
      const fs::path file = folder / kPackageFile;
      if (file != source && IsFile(file) && found_.insert(file).second) packages.push_back(file);
    }
    Enqueue(source);
    ASSAY_RETURN_IF_ERROR(Drain());
    std::set<std::string> own = frameworks_;
    queue_.assign(packages.begin(), packages.end());
    ASSAY_RETURN_IF_ERROR(Drain());
    if (!own.empty()) frameworks_ = std::move(own);
    return absl::OkStatus();
  }

  const std::set<fs::path>& found() const { return found_; }
  // With "triton" among them.
  const std::set<std::string>& frameworks() const { return frameworks_; }

  std::vector<fs::path> UsedFolders() const {
    std::vector<fs::path> used = {folders_[0]};
    for (const fs::path& folder : folders_) {
      if (used_.contains(folder) && std::ranges::count(used, folder) == 0) used.push_back(folder);
    }
    return used;
  }

 private:
  void Enqueue(const fs::path& file) {
    if (found_.insert(file).second && file.extension() == ".py") queue_.push_back(file);
  }

  absl::Status Drain() {
    constexpr int64_t kMostModules = 10'000;
    for (; !queue_.empty(); queue_.pop_front()) {
      if (std::ssize(found_) > kMostModules) {
        return ResourceExhausted("the file imports more than {}",
                                 Counted(kMostModules, "local module"));
      }
      ASSAY_ASSIGN_OR_RETURN(const std::vector<Import> imports, ImportsOf(queue_.front()));
      for (const Import& import : imports) Resolve(import, queue_.front());
    }
    return absl::OkStatus();
  }

  // A module that is not found is ignored: it is the environment's.
  void Resolve(const Import& import, const fs::path& importer) {
    if (import.level > 0) {
      const fs::path package = Above(importer, import.level);
      if (IsFile(package / kPackageFile)) Enqueue(package / kPackageFile);
      Follow(package, import.parts);
      return;
    }
    if (import.parts.empty() || import.parts[0] == "assay") return;
    const std::string& top = import.parts[0];
    if (top == "triton" || std::ranges::count(kFrameworks, top) > 0) {
      frameworks_.insert(top);
      return;
    }
    for (const fs::path& folder : folders_) {
      if (!Follow(folder, import.parts)) continue;
      used_.insert(folder);
      return;
    }
  }

  // Takes each package on the way, and the module at its end. False if there is none of them.
  bool Follow(fs::path folder, const std::vector<std::string>& parts) {
    bool any = false;
    for (const std::string& part : parts) {
      if (IsFile(folder / part / kPackageFile)) {
        Enqueue(folder / part / kPackageFile);
        any = true;
      } else if (TakeModule(folder, part)) {
        return true;
      }
      folder /= part;
    }
    return any;
  }

  bool TakeModule(const fs::path& folder, const std::string& name) {
    if (IsFile(folder / (name + ".py"))) {
      Enqueue(folder / (name + ".py"));
      return true;
    }
    bool any = false;
    for (const fs::path& extension : ExtensionsIn(folder)) {
      if (!extension.filename().string().starts_with(name + ".")) continue;
      Enqueue(extension);
      any = true;
    }
    return any;
  }

  // Such as "_C.cpython-312-x86_64-linux-gnu.so".
  const std::vector<fs::path>& ExtensionsIn(const fs::path& folder) {
    const auto [listed, is_new] = extensions_.try_emplace(folder);
    std::error_code error;
    if (!is_new) return listed->second;
    for (fs::directory_iterator at(folder, error); !error && at != end(at); at.increment(error)) {
      if (at->path().extension() == ".so" && IsFile(at->path())) listed->second.push_back(*at);
    }
    return listed->second;
  }

  const std::vector<fs::path> folders_;
  std::set<fs::path> used_;
  std::set<fs::path> found_;
  std::deque<fs::path> queue_;
  std::set<std::string> frameworks_;
  std::map<fs::path, std::vector<fs::path>> extensions_;
};

void SetFramework(const std::set<std::string>& imported, v1::KernelCode& code) {
  code.set_uses_triton(imported.contains("triton"));
  for (const std::string_view name : kFrameworks) {
    if (!imported.contains(std::string(name)) && !code.uses_triton()) continue;
    code.set_framework(std::string(name));
    return;
  }
}

}  // namespace

absl::Status AddPythonTree(const fs::path& base, const std::string& file,
                           const std::vector<std::string>& include_dirs, LocalFiles& files,
                           v1::KernelCode& code) {
  ASSAY_RETURN_IF_ERROR(files.Add(base / file).status());
  const fs::path source = AbsoluteNormal(base / file);
  ASSAY_ASSIGN_OR_RETURN(const fs::path home, HomeOf(source));
  std::vector<fs::path> folders = {home};
  for (const std::string& name : include_dirs) {
    if (!IsFolder(base / name))
      return NotFound("{}: no such include folder", (base / name).string());
    folders.push_back(AbsoluteNormal(base / name));
  }
  folders.push_back(AbsoluteNormal(base / "."));
  ModuleSearch search(std::move(folders));
  ASSAY_RETURN_IF_ERROR(search.Run(source));
  SetFramework(search.frameworks(), code);

  fs::path root = home;
  const std::vector<fs::path> used = search.UsedFolders();
  for (const fs::path& folder : used) root = Covering(root, folder);
  for (const fs::path& module : search.found()) root = Covering(root, module.parent_path());
  for (const fs::path& module : search.found()) {
    ASSAY_ASSIGN_OR_RETURN(*(module == source ? code.add_sources() : code.add_headers()),
                           files.AddAs(module, module.lexically_relative(root)));
  }
  for (const fs::path& folder : used) {
    code.add_include_dirs(Printable(folder.lexically_relative(root).string()));
  }
  code.set_root(Printable(RootAsCalled(root, base / file)));
  return absl::OkStatus();
}

}  // namespace assay::client
