// One job's view of its owner's files.
#ifndef ASSAY_SERVER_DAEMON_STORE_JOB_FILES_H_
#define ASSAY_SERVER_DAEMON_STORE_JOB_FILES_H_

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "server/daemon/store/file_store.h"
#include "server/workload/files.h"

namespace assay::daemon {

// No file that was reached through this object expires while it lasts.
class JobFiles final : public Files {
 public:
  JobFiles(FileStore& store, std::string owner) : store_(store), owner_(std::move(owner)) {}
  ~JobFiles() override;

  absl::StatusOr<std::string> Path(std::string_view digest) override;
  absl::StatusOr<std::string> Store(absl::FunctionRef<std::string_view()> next) override;

  // Keeps a file from expiring, without the time that it takes to verify it.
  void Keep(const std::string& digest);

  std::vector<std::string> Digests() const;

 private:
  FileStore& store_;
  const std::string owner_;
  mutable std::mutex mutex_;
  std::map<std::string, std::string, std::less<>> paths_;
  std::vector<std::string> kept_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_STORE_JOB_FILES_H_
