#include "proto/labels.h"

#include "base/text.h"

namespace assay {
namespace {

constexpr size_t kMostLabels = 32;
constexpr size_t kMostLabelKeyBytes = 64;

absl::Status CheckLabelText(const std::string& text, std::string_view what, size_t most_bytes) {
  if (text.empty() || text.size() > most_bytes) {
    return InvalidArgument("{} must have 1 to {} bytes, not {}", what, most_bytes, text.size());
  }
  if (Printable(text) == text && text.find_first_of("\n\t") == std::string::npos) {
    return absl::OkStatus();
  }
  return InvalidArgument("{} must be UTF-8 with no control character", what);
}

}  // namespace

std::string LabelOf(const Labels& labels, const std::string& key) {
  const auto found = labels.find(key);
  return found == labels.end() ? "" : found->second;
}

std::vector<std::string> MainBranchNames(const std::string& named) {
  if (!named.empty()) return {named};
  return {"main", "master"};
}

absl::Status CheckLabels(const Labels& labels) {
  if (labels.size() > kMostLabels) {
    return InvalidArgument("there are {} labels, and the limit is {}", labels.size(), kMostLabels);
  }
  for (const auto& [key, value] : labels) {
    ASSAY_RETURN_IF_ERROR(CheckLabelText(key, "a key", kMostLabelKeyBytes));
    if (key.find('=') != std::string::npos) return InvalidArgument("the key '{}' has a '='", key);
    ASSAY_RETURN_IF_ERROR(
        CheckLabelText(value, fmt::format("the value of '{}'", key), kMostLabelValueBytes));
  }
  return absl::OkStatus();
}

absl::Status SetLabel(std::string_view assignment, Labels& labels) {
  const size_t equals = assignment.find('=');
  if (equals == std::string_view::npos || equals == 0) {
    return InvalidArgument("'{}' is not K=V", Printable(assignment.substr(0, 100)));
  }
  const std::string key(assignment.substr(0, equals));
  labels[key] = assignment.substr(equals + 1);
  if (labels[key].empty()) labels.erase(key);
  return CheckLabels(labels);
}

}  // namespace assay
