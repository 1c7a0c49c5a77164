#include "server/workload/upload_check.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <climits>

#include "base/sha256.h"
#include "base/text.h"

namespace assay {

bool HasOnly(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](char c) {
    return absl::ascii_isalnum(c) || punctuation.find(c) != std::string_view::npos;
  });
}

bool IsIdentifier(std::string_view text) {
  return !text.empty() && text.size() <= NAME_MAX && !absl::ascii_isdigit(text[0]) &&
         HasOnly(text, "_");
}

absl::Status CheckPath(std::string_view path) {
  constexpr size_t kLongestPath = 1024;
  if (path.size() > kLongestPath) return InvalidArgument("a path is over {} bytes", kLongestPath);
  const std::vector<std::string> parts = absl::StrSplit(std::string(path), '/');
  const auto is_bad = [](const std::string& part) {
    return part.empty() || part == "." || part == ".." || part.size() > NAME_MAX ||
           std::ranges::any_of(part, absl::ascii_iscntrl);
  };
  if (std::ranges::none_of(parts, is_bad)) return absl::OkStatus();
  return InvalidArgument("\"{}\" is not a relative path made of plain names", Printable(path));
}

std::string OriginOf(const v1::Suite& suite, const v1::Test& test) {
  return Printable(test.origin().empty() ? suite.name() + "/" + test.name() : test.origin());
}

absl::Status TreeCheck::Add(const v1::File& file, std::string_view field) {
  if (!IsDigest(file.digest())) {
    return InvalidArgument("{}.digest: it is not 64 lower-case hexadecimal digits", field);
  }
  ASSAY_RETURN_IF_ERROR(
      WithContext(Enter(file.path(), file.digest()), fmt::format("{}.path", field)));
  return WithContext(files_.Path(file.digest()).status(), field);
}

absl::Status TreeCheck::AddFolder(const std::string& path, std::string_view field) {
  return path == "." ? absl::OkStatus() : WithContext(Enter(path, ""), field);
}

absl::Status TreeCheck::Enter(const std::string& path, const std::string& digest) {
  ASSAY_RETURN_IF_ERROR(CheckPath(path));
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string wanted = end == std::string::npos ? digest : "";
    const auto& [name, found] = *digests_.emplace(path.substr(0, end), wanted).first;
    if (found != wanted) return InvalidArgument("\"{}\" names two different things", name);
  }
  return absl::OkStatus();
}

}  // namespace assay
