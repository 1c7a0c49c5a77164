#include "client/suite/suite_search.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "client/suite/files/input_file.h"
#include "client/suite/files/paths.h"
#include "proto/names.h"

namespace assay::client {
namespace {

namespace fs = std::filesystem;

// Reads only the start of the file: a report may be huge, and a suite with a syntax error further
// on must be refused, not ignored. GoogleTest's reports have "tests" too, but as a number.
absl::StatusOr<bool> IsJsonSuite(const fs::path& path) {
  using Json = nlohmann::json;
  ASSAY_ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  ASSAY_ASSIGN_OR_RETURN(const std::string head, file.Read(0, 1 << 16));
  bool is_suite = false;
  std::string key;
  const auto on_event = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth != 1) return true;
    if (event == Json::parse_event_t::key) key = parsed.get<std::string>();
    is_suite |= key == "suite" && event == Json::parse_event_t::value;
    is_suite |= key == "defaults" && event == Json::parse_event_t::object_start;
    is_suite |= key == "tests" && event == Json::parse_event_t::array_start;
    return true;
  };
  std::ignore = Json::parse(head, on_event, /*allow_exceptions=*/false, /*ignore_comments=*/true);
  return is_suite;
}

absl::StatusOr<std::vector<fs::path>> SuitesBelow(const fs::path& folder) {
  ASSAY_ASSIGN_OR_RETURN(const std::vector<fs::path> files, FilesBelow(folder));
  std::vector<fs::path> suites;
  for (const fs::path& file : files) {
    const std::string extension = absl::AsciiStrToLower(file.extension().string());
    bool is_suite = extension == ".yaml" || extension == ".yml";
    if (extension == ".json") {
      ASSAY_ASSIGN_OR_RETURN(is_suite, IsJsonSuite(file));
    }
    if (is_suite) suites.push_back(file);
  }
  if (suites.empty()) {
    return NotFound(
        "{}: there is no suite (.yaml, .yml or .json) below this folder{}", folder.string(),
        std::ranges::any_of(files, IsPytestFile) ? "; its test files need --pytest" : "");
  }
  return suites;
}

}  // namespace

bool IsPytestFile(const std::string& word) {
  return IsNamedLikeATest(word.substr(0, word.find("::")));
}

absl::StatusOr<std::vector<fs::path>> FindSuiteFiles(const std::vector<std::string>& paths) {
  std::vector<fs::path> files;
  std::set<fs::path> seen;
  for (const std::string& path : paths) {
    std::vector<fs::path> found = {path};
    if (IsFolder(path)) {
      ASSAY_ASSIGN_OR_RETURN(found, SuitesBelow(path));
    }
    for (const fs::path& file : found) {
      if (seen.insert(RealPath(file)).second) files.push_back(file);
    }
  }
  return files;
}

}  // namespace assay::client
