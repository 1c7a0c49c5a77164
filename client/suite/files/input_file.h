// A local file that is read in pieces.
#ifndef ASSAY_CLIENT_SUITE_FILES_INPUT_FILE_H_
#define ASSAY_CLIENT_SUITE_FILES_INPUT_FILE_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

#include "base/fd.h"
#include "base/status.h"

namespace assay::client {

class InputFile {
 public:
  // Regular files only: a pipe could not be read again for the upload. An error names the path.
  static absl::StatusOr<InputFile> Open(const std::filesystem::path& path);

  int fd() const { return fd_.get(); }
  int64_t size() const { return size_; }
  // The device and the inode, which all paths to a file share.
  std::pair<uint64_t, uint64_t> identity() const { return identity_; }

  // Returns fewer than `count` bytes if the file ends first. Any offset and count are safe, even
  // those from a damaged header.
  absl::StatusOr<std::string> Read(uint64_t offset, uint64_t count) const;

  absl::StatusOr<std::string> Digest() const;

 private:
  Fd fd_;
  int64_t size_ = 0;
  std::pair<uint64_t, uint64_t> identity_;
};

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_FILES_INPUT_FILE_H_
