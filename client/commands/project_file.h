// Finds and reads assay.toml.
#ifndef ASSAY_CLIENT_COMMANDS_PROJECT_FILE_H_
#define ASSAY_CLIENT_COMMANDS_PROJECT_FILE_H_

#include <filesystem>
#include <string>
#include <vector>

#include "base/status.h"
#include "client/commands/flags.h"

namespace assay::client {

struct ProjectSetting {
  // With hyphens, as in its flag.
  std::string key;
  // As they would be typed. A table gives "K=V" for each entry.
  Words values;
  bool is_boolean = false;
  // Such as "assay.toml:3: timeout".
  std::string origin;
};

struct ProjectFile {
  // From the working folder; empty if there is no file.
  std::filesystem::path path;
  std::vector<ProjectSetting> settings;
};

// Looks in the working folder, and above it as far as the top of its git checkout.
absl::StatusOr<ProjectFile> ReadProjectFile();

}  // namespace assay::client

#endif  // ASSAY_CLIENT_COMMANDS_PROJECT_FILE_H_
