#include "client/suite/files/project_folder.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>

#include "base/text.h"
#include "client/suite/files/gitignore.h"
#include "client/suite/files/paths.h"

namespace assay::client {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostProjectFiles = 50'000;

bool HoldsAny(const fs::path& folder, std::initializer_list<const char*> names) {
  std::error_code ignored;
  return std::ranges::any_of(names,
                             [&](const char* name) { return fs::exists(folder / name, ignored); });
}

bool HoldsMuchElse(const fs::path& folder) {
  const char* home = std::getenv("HOME");
  std::error_code ignored;
  const fs::path real = RealPath(folder);
  return real == "/tmp" || real == fs::temp_directory_path(ignored) || real == "/" ||
         (home != nullptr && IsWithin(RealPath(home), real));
}

bool IsTopOfAProject(const fs::path& folder) {
  return !HoldsMuchElse(folder) &&
         HoldsAny(folder, {"pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml",
                           "pyproject.toml", "tox.ini", "setup.cfg", "setup.py", ".git"});
}

// A repository's own data, a cache or a Python environment.
bool IsNeverSent(const fs::path& path, bool is_folder) {
  constexpr std::array kNames = {".git", ".hg", ".svn", "__pycache__", ".pytest_cache"};
  return std::ranges::count(kNames, path.filename().string()) > 0 ||
         (is_folder && HoldsAny(path, {"pyvenv.cfg", "conda-meta"}));
}

class ProjectWalk {
 public:
  ProjectWalk(const fs::path& root, const std::vector<fs::path>& named)
      : root_(root), named_(named.begin(), named.end()) {
    for (fs::path path : named) {
      for (; path.has_relative_path(); path = path.parent_path()) leading_.insert(path);
    }
  }

  // `above` holds the folders that led here, so that a link back to one of them ends the descent.
  absl::Status Enter(const fs::path& folder, const IgnoreRules& outer, bool is_whole,
                     std::set<fs::path> above) {
    if (!above.insert(RealPath(folder)).second) return absl::OkStatus();
    ASSAY_ASSIGN_OR_RETURN(const IgnoreRules rules, outer.Entering(folder));
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      const fs::path& path = entry->path();
      const bool is_folder = IsFolder(path);
      const bool is_taken = (is_whole || (!is_folder && path.extension() == ".py")) &&
                            !rules.Names(path, is_folder) && !IsNeverSent(path, is_folder);
      if (!is_taken && !leading_.contains(path)) continue;
      if (is_folder) {
        ASSAY_RETURN_IF_ERROR(Enter(path, is_taken ? rules : IgnoreRules(),
                                    is_taken || named_.contains(path), above));
      } else if (IsFile(path)) {
        ASSAY_RETURN_IF_ERROR(Add(path));
      }
    }
    return error ? SystemError(folder.string(), error.value()) : absl::OkStatus();
  }

  std::vector<fs::path> TakeFiles() { return std::move(files_); }

 private:
  absl::Status Add(const fs::path& path) {
    files_.push_back(path);
    if (files_.size() <= kMostProjectFiles) return absl::OkStatus();
    return InvalidArgument(
        "the project in {} has more than {} files, such as {}. Name those that the tests do not "
        "need in a .gitignore, or put a pytest.ini into a smaller folder and run from there",
        root_.string(), Grouped(kMostProjectFiles), path.lexically_relative(root_).string());
  }

  const fs::path root_;
  const std::set<fs::path> named_;
  std::set<fs::path> leading_;
  std::vector<fs::path> files_;
};

}  // namespace

ProjectFolder ProjectFolder::Around(const std::vector<fs::path>& named, const fs::path& start) {
  fs::path common = named.empty() ? start : named[0];
  if (!IsFolder(common)) common = common.parent_path();
  for (const fs::path& path : named) common = Covering(common, path);

  const bool start_holds_them = IsWithin(common, start);
  // A `tests` folder may have a pytest.ini of its own, and still need the sources beside it.
  if (start_holds_them && IsTopOfAProject(start)) return {start, true};
  for (fs::path folder = common; folder.has_relative_path(); folder = folder.parent_path()) {
    if (IsTopOfAProject(folder)) return {folder, true};
  }
  if (start_holds_them && !HoldsMuchElse(start)) return {start, true};
  // A package is imported from the folder that holds it.
  fs::path root = common;
  while (root.has_relative_path() && IsFile(root / "__init__.py")) root = root.parent_path();
  return {root, root == common && !HoldsMuchElse(root)};
}

absl::StatusOr<std::vector<fs::path>> ProjectFolder::Files(
    const std::vector<fs::path>& named) const {
  // The tests need all of the package that they are in.
  std::vector<fs::path> wanted = named;
  for (const fs::path& path : is_whole ? std::vector<fs::path>() : named) {
    wanted.push_back(root / *path.lexically_relative(root).begin());
  }
  ProjectWalk walk(root, wanted);
  ASSAY_ASSIGN_OR_RETURN(const IgnoreRules rules, IgnoreRules::Above(root));
  ASSAY_RETURN_IF_ERROR(walk.Enter(root, rules, is_whole, {}));
  std::vector<fs::path> files = walk.TakeFiles();
  std::ranges::sort(files);
  return files;
}

}  // namespace assay::client
