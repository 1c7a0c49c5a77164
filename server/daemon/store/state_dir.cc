#include "server/daemon/store/state_dir.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/no_room.h"
#include "base/text.h"

namespace assay::daemon {

absl::StatusOr<StateDir> StateDir::Lock(const std::filesystem::path& path, int64_t min_free_bytes) {
  StateDir folder;
  ASSAY_RETURN_IF_ERROR(MakePrivateFolder(path));
  std::error_code error;
  folder.path_ = std::filesystem::canonical(path, error);
  if (error) return SystemError(path.string(), error.value());
  folder.min_free_bytes_ = min_free_bytes;
  ASSAY_ASSIGN_OR_RETURN(folder.lock_, Open(folder.path_ / "lock", O_RDWR | O_CREAT, 0600));
  // Unlike flock's, this lock does not pass to a child that outlives a killed daemon.
  struct flock whole_file = {};
  whole_file.l_type = F_WRLCK;
  if (fcntl(folder.lock_.get(), F_SETLK, &whole_file) == 0) return folder;
  if (errno != EACCES && errno != EAGAIN) return SystemError("cannot lock " + path.string());
  return FailedPrecondition("another assayd is using the state folder {}", path.string());
}

int64_t StateDir::FreeBytes() const {
  struct statvfs disk = {};
  if (fstatvfs(lock_.get(), &disk) != 0) return 0;
  return static_cast<int64_t>(disk.f_bavail * disk.f_frsize);
}

absl::Status StateDir::CheckRoom(int64_t bytes) const {
  if (min_free_bytes_ == 0) return absl::OkStatus();
  const int64_t free = FreeBytes();
  if (free - bytes >= min_free_bytes_) return absl::OkStatus();
  return NoRoom(
      "the daemon's disk is full: this needs {}, {} is free, and min_free_disk_bytes is {}",
      BytesText(bytes), BytesText(free), BytesText(min_free_bytes_));
}

absl::Status MakePrivateFolder(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::create_directories(path, error)) {
    std::filesystem::permissions(path, std::filesystem::perms::owner_all, error);
  }
  if (error) return SystemError("cannot make the folder " + path.string(), error.value());
  return absl::OkStatus();
}

}  // namespace assay::daemon
