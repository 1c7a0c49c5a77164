// File descriptors.
#ifndef ASSAY_BASE_FD_H_
#define ASSAY_BASE_FD_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/status.h"

namespace assay {

// Owns a descriptor, or none if it is negative.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() { Close(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void Close();

 private:
  int fd_ = -1;
};

// Always close-on-exec. An error names the path.
absl::StatusOr<Fd> Open(const std::string& path, int flags, int mode = 0666);

absl::Status WriteAll(int fd, std::string_view bytes);

// Returns the number of bytes read, which is less than `size` only at the end of the file.
absl::StatusOr<int64_t> ReadAt(int fd, int64_t offset, void* out, int64_t size);

// RESOURCE_EXHAUSTED if the file is longer than `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::string& path, int64_t max_bytes);

absl::Status WriteFile(const std::string& path, std::string_view bytes);

}  // namespace assay

#endif  // ASSAY_BASE_FD_H_
