// Which folder is the project of some Python tests, and which of its files travel.
#ifndef ASSAY_CLIENT_SUITE_FILES_PROJECT_FOLDER_H_
#define ASSAY_CLIENT_SUITE_FILES_PROJECT_FOLDER_H_

#include <filesystem>
#include <vector>

#include "base/status.h"

namespace assay::client {

// Paths are absolute and normal.
struct ProjectFolder {
  std::filesystem::path root;
  // False for a folder that holds much else, as a home folder does. Of its own entries, only Python
  // files and those that lead to the tests are then taken.
  bool is_whole;

  // `named` are files and folders of tests, and `start` is where the user is.
  static ProjectFolder Around(const std::vector<std::filesystem::path>& named,
                              const std::filesystem::path& start);

  // Sorted, and with `named` even if a .gitignore has them. Links are followed.
  absl::StatusOr<std::vector<std::filesystem::path>> Files(
      const std::vector<std::filesystem::path>& named) const;
};

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_FILES_PROJECT_FOLDER_H_
