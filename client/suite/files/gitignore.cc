#include "client/suite/files/gitignore.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fnmatch.h>

#include <span>

#include "base/fd.h"
#include "client/suite/files/paths.h"

namespace assay::client {
namespace {

namespace fs = std::filesystem;

bool MatchesParts(std::span<const std::string> globs, std::span<const std::string> parts) {
  if (globs.empty() || parts.empty()) return globs.empty() && parts.empty();
  if (globs[0] == "**") {
    // At the end it stands for what is inside a folder, and so for one part at least.
    return globs.size() == 1 || MatchesParts(globs.subspan(1), parts) ||
           MatchesParts(globs, parts.subspan(1));
  }
  return fnmatch(globs[0].c_str(), parts[0].c_str(), 0) == 0 &&
         MatchesParts(globs.subspan(1), parts.subspan(1));
}

}  // namespace

absl::Status IgnoreRules::Read(const fs::path& file, const fs::path& folder) {
  if (!IsFile(file)) return absl::OkStatus();
  ASSAY_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, 16 << 20));
  File read = {folder, {}};
  for (absl::string_view line : absl::StrSplit(absl::StripPrefix(text, "\xef\xbb\xbf"), '\n')) {
    absl::ConsumeSuffix(&line, "\r");
    while (absl::EndsWith(line, " ") && !absl::EndsWith(line, "\\ ")) line.remove_suffix(1);
    if (line.empty() || line[0] == '#') continue;
    const bool is_exception = absl::ConsumePrefix(&line, "!");
    const bool is_for_folders = absl::ConsumeSuffix(&line, "/");
    const std::string glob =
        (absl::StrContains(line, '/') ? "" : "**/") + std::string(absl::StripPrefix(line, "/"));
    read.patterns.push_back({absl::StrSplit(glob, '/'), is_exception, is_for_folders});
  }
  files_.push_back(std::make_shared<const File>(std::move(read)));
  return absl::OkStatus();
}

absl::StatusOr<IgnoreRules> IgnoreRules::Above(const fs::path& folder) {
  fs::path top = folder;
  for (std::error_code ignored; !fs::exists(top / ".git", ignored); top = top.parent_path()) {
    if (!top.has_relative_path()) return IgnoreRules();
  }
  IgnoreRules rules;
  ASSAY_RETURN_IF_ERROR(rules.Read(top / ".git/info/exclude", top));
  if (top == folder) return rules;
  for (const fs::path& part : folder.lexically_relative(top)) {
    ASSAY_ASSIGN_OR_RETURN(rules, rules.Entering(top));
    top /= part;
    if (rules.Names(top, /*is_folder=*/true)) return IgnoreRules();
  }
  return rules;
}

absl::StatusOr<IgnoreRules> IgnoreRules::Entering(const fs::path& folder) const {
  IgnoreRules rules = *this;
  ASSAY_RETURN_IF_ERROR(rules.Read(folder / ".gitignore", folder));
  return rules;
}

bool IgnoreRules::Names(const fs::path& path, bool is_folder) const {
  bool is_ignored = false;
  for (const auto& file : files_) {
    const fs::path below = path.lexically_relative(file->folder);
    const std::vector<std::string> parts(below.begin(), below.end());
    for (const Pattern& pattern : file->patterns) {
      if (pattern.is_exception != is_ignored || (pattern.is_for_folders && !is_folder)) continue;
      if (MatchesParts(pattern.parts, parts)) is_ignored = !is_ignored;
    }
  }
  return is_ignored;
}

}  // namespace assay::client
