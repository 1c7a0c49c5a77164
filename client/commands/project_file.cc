#include "client/commands/project_file.h"

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <algorithm>

#include "base/fd.h"
#include "base/text.h"
#include "report/run_results.h"

namespace assay::client {
namespace {

std::filesystem::path FindProjectFile() {
  constexpr char kName[] = "assay.toml";
  std::error_code error;
  if (std::filesystem::exists(kName, error)) return kName;
  // Outside a checkout, a folder above may be anybody's, as /tmp is.
  std::filesystem::path nearest;
  std::filesystem::path up;
  for (auto folder = std::filesystem::current_path(error);;
       folder = folder.parent_path(), up /= "..") {
    if (nearest.empty() && std::filesystem::exists(folder / kName, error)) nearest = up / kName;
    if (std::filesystem::exists(folder / ".git", error)) return nearest;
    if (!folder.has_relative_path()) return {};
  }
}

absl::StatusOr<std::string> WordOf(const toml::node& node) {
  if (const auto* text = node.as_string()) {
    if (text->get().find('\0') != std::string::npos)
      return InvalidArgument("a value may not hold a NUL");
    return text->get();
  }
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{:#}", real->get());
  if (const auto* boolean = node.as_boolean()) return boolean->get() ? "true" : "false";
  return InvalidArgument("expected text, a number, true or false");
}

absl::Status ReadValues(const toml::node& node, Words& values) {
  if (const toml::array* list = node.as_array()) {
    for (const toml::node& item : *list) {
      ASSAY_ASSIGN_OR_RETURN(values.emplace_back(), WordOf(item));
    }
  } else if (const toml::table* table = node.as_table()) {
    for (const auto& [key, item] : *table) {
      ASSAY_ASSIGN_OR_RETURN(const std::string value, WordOf(item));
      values.push_back(fmt::format("{}={}", key.str(), value));
    }
  } else {
    ASSAY_ASSIGN_OR_RETURN(values.emplace_back(), WordOf(node));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ProjectFile> ReadProjectFile() {
  ProjectFile file = {FindProjectFile(), {}};
  if (file.path.empty()) return file;
  const absl::StatusOr<std::string> text = ReadFile(file.path, 1 << 20);
  if (!text.ok()) return AsUsageError(text.status());
  toml::table table;
  try {
    table = toml::parse(*text);
  } catch (const toml::parse_error& error) {
    return InvalidArgument("{}:{}:{}: {}", file.path.string(), error.source().begin.line,
                           error.source().begin.column, Printable(error.description()));
  }
  for (const auto& [key, node] : table) {
    ProjectSetting setting = {std::string(key.str()),
                              {},
                              node.is_boolean(),
                              fmt::format("{}:{}: {}", file.path.string(), key.source().begin.line,
                                          Printable(key.str()))};
    std::ranges::replace(setting.key, '_', '-');
    if (std::ranges::count(file.settings, setting.key, &ProjectSetting::key) > 0)
      return InvalidArgument("{}: it is set twice", setting.origin);
    ASSAY_RETURN_IF_ERROR(WithContext(ReadValues(node, setting.values), setting.origin));
    file.settings.push_back(std::move(setting));
  }
  return file;
}

}  // namespace assay::client
