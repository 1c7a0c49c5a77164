// Checks on the names that a caller gives to files and symbols.
#ifndef ASSAY_SERVER_WORKLOAD_UPLOAD_CHECK_H_
#define ASSAY_SERVER_WORKLOAD_UPLOAD_CHECK_H_

#include <map>
#include <string>
#include <string_view>

#include "assay/v1/suite.pb.h"
#include "base/status.h"
#include "server/workload/files.h"

namespace assay {

// Nothing but ASCII letters, digits and `punctuation`.
bool HasOnly(std::string_view text, std::string_view punctuation);

bool IsIdentifier(std::string_view text);

// Relative, with no empty, "." or ".." component and no control character.
absl::Status CheckPath(std::string_view path);

// What an error about a test starts with.
std::string OriginOf(const v1::Suite& suite, const v1::Test& test);

// Checks that uploaded files can stand together in one folder tree.
class TreeCheck {
 public:
  explicit TreeCheck(Files& files) : files_(files) {}

  // An error starts with `field`.
  absl::Status Add(const v1::File& file, std::string_view field);
  absl::Status AddFolder(const std::string& path, std::string_view field);

 private:
  // `digest` is empty for a folder.
  absl::Status Enter(const std::string& path, const std::string& digest);

  Files& files_;
  std::map<std::string, std::string> digests_;
};

}  // namespace assay

#endif  // ASSAY_SERVER_WORKLOAD_UPLOAD_CHECK_H_
