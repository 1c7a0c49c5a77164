// The local files that one command refers to. Each is hashed and parsed once.
#ifndef ASSAY_CLIENT_SUITE_FILES_LOCAL_FILES_H_
#define ASSAY_CLIENT_SUITE_FILES_LOCAL_FILES_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "assay/v1/suite.pb.h"
#include "base/status.h"
#include "client/suite/files/tensor_file.h"
#include "client/suite/suite_loader.h"

namespace assay::client {

// Every error names the file.
class LocalFiles {
 public:
  explicit LocalFiles(Uploads& uploads) : uploads_(uploads) {}

  // Lists the file for upload, and gives its digest.
  absl::StatusOr<std::string> Add(const std::filesystem::path& path);

  // The same, for a file that the host is to see at `remote`.
  absl::StatusOr<v1::File> AddAs(const std::filesystem::path& path, const std::string& remote);

  bool IsAReport(const std::filesystem::path& path) const;

  absl::StatusOr<StoredTensor> FindTensor(const std::filesystem::path& path,
                                          const std::string& key);

 private:
  using Identity = std::pair<uint64_t, uint64_t>;

  Uploads& uploads_;
  std::map<Identity, std::string> digests_;
  std::map<Identity, StoredTensors> tensors_;
};

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_FILES_LOCAL_FILES_H_
