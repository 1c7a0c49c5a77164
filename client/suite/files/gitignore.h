// The patterns of .gitignore files. A project need not be a repository, nor git be installed.
#ifndef ASSAY_CLIENT_SUITE_FILES_GITIGNORE_H_
#define ASSAY_CLIENT_SUITE_FILES_GITIGNORE_H_

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/status.h"

namespace assay::client {

// Cheap to copy. Paths are absolute and normal.
class IgnoreRules {
 public:
  // Those of the folders above `folder`, up to the top of its repository if it is in one. If they
  // name `folder` itself, there are none: somebody chose it all the same.
  static absl::StatusOr<IgnoreRules> Above(const std::filesystem::path& folder);

  // These, and then those of `folder`'s own .gitignore.
  absl::StatusOr<IgnoreRules> Entering(const std::filesystem::path& folder) const;

  // For an entry of the folder that was entered last.
  bool Names(const std::filesystem::path& path, bool is_folder) const;

 private:
  struct Pattern {
    // Globs for the parts of a path, among which "**" stands for any number of parts.
    std::vector<std::string> parts;
    bool is_exception;
    bool is_for_folders;
  };
  struct File {
    std::filesystem::path folder;
    std::vector<Pattern> patterns;
  };

  absl::Status Read(const std::filesystem::path& file, const std::filesystem::path& folder);

  std::vector<std::shared_ptr<const File>> files_;
};

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_FILES_GITIGNORE_H_
