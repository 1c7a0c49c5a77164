#include "server/daemon/store/job_files.h"

namespace assay::daemon {

JobFiles::~JobFiles() {
  for (const auto& [digest, path] : paths_) store_.Unpin(owner_, digest);
  for (const std::string& digest : kept_) store_.Unpin(owner_, digest);
}

void JobFiles::Keep(const std::string& digest) {
  const std::lock_guard lock(mutex_);
  if (store_.PinUnseen(owner_, digest)) kept_.push_back(digest);
}

absl::StatusOr<std::string> JobFiles::Path(std::string_view digest) {
  const std::lock_guard lock(mutex_);
  if (auto found = paths_.find(digest); found != paths_.end()) return found->second;
  ASSAY_ASSIGN_OR_RETURN(std::string path, store_.Pin(owner_, digest));
  paths_.emplace(digest, path);
  return path;
}

absl::StatusOr<std::string> JobFiles::Store(absl::FunctionRef<std::string_view()> next) {
  ASSAY_ASSIGN_OR_RETURN(std::string digest,
                         store_.Add(owner_, std::nullopt,
                                    [&]() -> absl::StatusOr<std::string_view> { return next(); }));
  ASSAY_RETURN_IF_ERROR(Path(digest).status());
  return digest;
}

std::vector<std::string> JobFiles::Digests() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> digests;
  digests.reserve(paths_.size());
  for (const auto& [digest, path] : paths_) digests.push_back(digest);
  return digests;
}

}  // namespace assay::daemon
