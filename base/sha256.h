// The digest that names uploaded files and compiled kernels.
#ifndef ASSAY_BASE_SHA256_H_
#define ASSAY_BASE_SHA256_H_

#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"

struct evp_md_ctx_st;

namespace assay {

class Sha256 {
 public:
  Sha256();

  Sha256& Update(std::string_view bytes);
  // 64 lower-case hexadecimal digits. Call it once.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

// The digest of a file's first bytes, or of all of them.
absl::StatusOr<std::string> DigestOfStart(int fd, int64_t most_bytes);
absl::StatusOr<std::string> DigestOfFile(const std::string& path);

// Whether `text` has the form that `Finish` gives, and so is safe as a file's name.
bool IsDigest(std::string_view text);

}  // namespace assay

#endif  // ASSAY_BASE_SHA256_H_
