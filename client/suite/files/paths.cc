#include "client/suite/files/paths.h"

#include <algorithm>
#include <set>
#include <system_error>

namespace assay::client {
namespace {

namespace fs = std::filesystem;

// `above` holds the folders that led here, so that a link back to one of them ends the descent.
absl::Status CollectFiles(const fs::path& folder, std::set<fs::path> above,
                          std::vector<fs::path>& files) {
  if (!above.insert(RealPath(folder)).second) return absl::OkStatus();
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const fs::path& path = entry->path();
    if (path.filename().string().starts_with('.')) continue;
    if (IsFolder(path)) {
      ASSAY_RETURN_IF_ERROR(CollectFiles(path, above, files));
    } else {
      files.push_back(path);
    }
  }
  return error ? SystemError(folder.string(), error.value()) : absl::OkStatus();
}

}  // namespace

bool IsWithin(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

fs::path AbsoluteNormal(const fs::path& path) {
  std::error_code error;
  const fs::path normal = (fs::current_path(error) / path).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

absl::StatusOr<std::vector<fs::path>> FilesBelow(const fs::path& folder) {
  std::vector<fs::path> files;
  ASSAY_RETURN_IF_ERROR(CollectFiles(folder, {}, files));
  std::sort(files.begin(), files.end());
  return files;
}

bool IsFile(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

bool IsExecutable(const fs::path& path) {
  std::error_code error;
  return (fs::status(path, error).permissions() & fs::perms::owner_exec) != fs::perms::none;
}

bool IsFolder(const fs::path& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

fs::path RealPath(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return error ? AbsoluteNormal(path) : real;
}

fs::path Covering(fs::path root, const fs::path& folder) {
  while (!IsWithin(folder, root) && root.has_relative_path()) root = root.parent_path();
  return root;
}

std::string RootAsCalled(const fs::path& root, const fs::path& given) {
  const fs::path called = given.is_absolute() ? root : root.lexically_relative(AbsoluteNormal("."));
  return called == "." ? "" : called.string();
}

}  // namespace assay::client
