#include "client/suite/files/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/sha256.h"

namespace assay::client {

absl::StatusOr<InputFile> InputFile::Open(const std::filesystem::path& path) {
  InputFile file;
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  ASSAY_ASSIGN_OR_RETURN(file.fd_, assay::Open(path, O_RDONLY | O_NONBLOCK));
  struct stat status = {};
  if (fstat(file.fd_.get(), &status) != 0) return SystemError(path.string());
  if (S_ISDIR(status.st_mode)) return InvalidArgument("{}: a folder, not a file", path.string());
  if (!S_ISREG(status.st_mode)) return InvalidArgument("{}: not a regular file", path.string());
  file.size_ = status.st_size;
  file.identity_ = {status.st_dev, status.st_ino};
  return file;
}

absl::StatusOr<std::string> InputFile::Read(uint64_t offset, uint64_t count) const {
  if (std::cmp_greater_equal(offset, size_)) return std::string();
  std::string bytes(std::min(count, size_ - offset), '\0');
  ASSAY_ASSIGN_OR_RETURN(const int64_t got, ReadAt(fd_.get(), offset, bytes.data(), bytes.size()));
  bytes.resize(got);
  return bytes;
}

absl::StatusOr<std::string> InputFile::Digest() const { return DigestOfStart(fd(), size_); }

}  // namespace assay::client
