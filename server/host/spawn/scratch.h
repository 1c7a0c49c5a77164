// Temporary folders, and trees of uploaded files in them.
#ifndef ASSAY_SERVER_HOST_SPAWN_SCRATCH_H_
#define ASSAY_SERVER_HOST_SPAWN_SCRATCH_H_

#include <filesystem>
#include <memory>

#include "base/status.h"

namespace assay::host {

// A new folder that is removed, with all in it, when this is destroyed.
class ScratchFolder {
 public:
  static absl::StatusOr<std::unique_ptr<ScratchFolder>> Create(const std::filesystem::path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  explicit ScratchFolder(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
};

// The errors of these are UNAVAILABLE, so that a full disk is not taken for the caller's fault.
absl::Status MakeFolders(const std::filesystem::path& path);
// Makes the folders above `to`. With `may_link` it tries a hard link first.
absl::Status PlaceFile(const std::filesystem::path& from, const std::filesystem::path& to,
                       bool may_link);

// `status` with the code UNAVAILABLE, unless it is OK or CANCELLED.
absl::Status AsServiceFault(const absl::Status& status);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_SPAWN_SCRATCH_H_
