#include "base/sha256.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <new>

#include "base/fd.h"
#include "base/stoppable.h"

namespace assay {

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!context_ || EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) != 1) {
    throw std::bad_alloc();
  }
}

Sha256& Sha256::Update(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
  return *this;
}

std::string Sha256::Finish() {
  std::array<unsigned char, 32> digest{};
  EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

absl::StatusOr<std::string> DigestOfStart(int fd, int64_t most_bytes) {
  std::string chunk(1 << 16, '\0');
  Sha256 hash;
  for (int64_t offset = 0, size = 1; size > 0 && offset < most_bytes; offset += size) {
    StopPoint();
    const int64_t wanted = std::min<int64_t>(std::ssize(chunk), most_bytes - offset);
    ASSAY_ASSIGN_OR_RETURN(size, ReadAt(fd, offset, chunk.data(), wanted));
    hash.Update(std::string_view(chunk).substr(0, size));
  }
  return hash.Finish();
}

absl::StatusOr<std::string> DigestOfFile(const std::string& path) {
  ASSAY_ASSIGN_OR_RETURN(const Fd file, Open(path, O_RDONLY));
  return DigestOfStart(file.get(), INT64_MAX);
}

bool IsDigest(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace assay
