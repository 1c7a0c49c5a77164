// Questions about local paths. None throws.
#ifndef ASSAY_CLIENT_SUITE_FILES_PATHS_H_
#define ASSAY_CLIENT_SUITE_FILES_PATHS_H_

#include <filesystem>
#include <vector>

#include "base/status.h"

namespace assay::client {

// Whether `path` is `folder` or lies below it. Both are absolute and normal.
bool IsWithin(const std::filesystem::path& path, const std::filesystem::path& folder);

// Without ".", ".." or a final "/". Links are not followed.
std::filesystem::path AbsoluteNormal(const std::filesystem::path& path);

// The files below `folder`, sorted, following links. Hidden files and folders are left out.
absl::StatusOr<std::vector<std::filesystem::path>> FilesBelow(const std::filesystem::path& folder);

bool IsFile(const std::filesystem::path& path);
bool IsExecutable(const std::filesystem::path& path);
bool IsFolder(const std::filesystem::path& path);

// Absolute, and with links resolved if the path exists.
std::filesystem::path RealPath(const std::filesystem::path& path);

// The deepest folder that holds both of these absolute, normal ones.
std::filesystem::path Covering(std::filesystem::path root, const std::filesystem::path& folder);
// What the user who wrote `given` would call an absolute `root`; empty for the working folder.
std::string RootAsCalled(const std::filesystem::path& root, const std::filesystem::path& given);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_FILES_PATHS_H_
