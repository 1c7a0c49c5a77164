#include "server/host/spawn/scratch.h"

#include <unistd.h>

#include <cstdlib>

namespace assay::host {

absl::StatusOr<std::unique_ptr<ScratchFolder>> ScratchFolder::Create(
    const std::filesystem::path& parent) {
  ASSAY_RETURN_IF_ERROR(MakeFolders(parent));  // A cleaner of temporary files may have removed it.
  std::string path = parent / "XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    return AsServiceFault(SystemError("cannot make a folder in " + parent.string()));
  }
  return std::unique_ptr<ScratchFolder>(new ScratchFolder(path));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;  // What stays is removed when the daemon next starts.
  std::filesystem::remove_all(path_, ignored);
}

absl::Status MakeFolders(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) return Unavailable("cannot make {}: {}", path.string(), error.message());
  return absl::OkStatus();
}

absl::Status PlaceFile(const std::filesystem::path& from, const std::filesystem::path& to,
                       bool may_link) {
  ASSAY_RETURN_IF_ERROR(MakeFolders(to.parent_path()));
  if (may_link && link(from.c_str(), to.c_str()) == 0) return absl::OkStatus();
  std::error_code error;
  std::filesystem::copy_file(from, to, std::filesystem::copy_options::skip_existing, error);
  if (error) return Unavailable("cannot write {}: {}", to.string(), error.message());
  return absl::OkStatus();
}

absl::Status AsServiceFault(const absl::Status& status) {
  if (status.ok() || absl::IsCancelled(status)) return status;
  return Unavailable("{}", Message(status));
}

}  // namespace assay::host
