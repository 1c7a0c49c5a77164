#include "client/commands/project_defaults.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "base/text.h"
#include "client/commands/project_file.h"
#include "client/suite/files/paths.h"

namespace assay::client {
namespace {

constexpr auto kHostKeys = std::to_array<std::string_view>(
    {"server", "tls", "tls-ca", "connect-timeout", "reconnect-timeout"});
constexpr auto kCredentialKeys =
    std::to_array<std::string_view>({"token", "token-file", "tls-cert", "tls-key"});

absl::Status CheckKind(const ProjectSetting& setting, Settable::Takes takes) {
  if (takes == Settable::kNothing)
    return setting.is_boolean ? absl::OkStatus() : InvalidArgument("expected true or false");
  if (setting.is_boolean) return InvalidArgument("expected text or a number");
  if (takes == Settable::kOne && setting.values.size() != 1)
    return InvalidArgument("expected one value");
  return absl::OkStatus();
}

class Defaults {
 public:
  Defaults(const std::filesystem::path& file, Flags& flags)
      : folder_(file.parent_path()), flags_(flags) {
    const TargetFlags& target = flags.target;
    has_own_target_ = !target.paths.empty() || !target.op.empty() || !target.kernel.files.empty() ||
                      !target.gtest.empty() || !target.pytest.empty() || target.builtin;
    flags.server.project.file = file;
  }

  absl::Status SetHosts(const ProjectSetting& setting) {
    const std::string& key = setting.key;
    ProjectHosts& hosts = flags_.server.project;
    ASSAY_RETURN_IF_ERROR(CheckKind(setting, key == "server" ? Settable::kMany
                                             : key == "tls"  ? Settable::kNothing
                                                             : Settable::kOne));
    if (key == "tls") hosts.tls = setting.values[0] == "true";
    if (key == "tls-ca") hosts.tls_ca = FromFolder(setting.values[0]);
    if (key == "connect-timeout") hosts.connect_timeout = setting.values[0];
    if (key == "reconnect-timeout") hosts.reconnect_timeout = setting.values[0];
    if (key != "server") return absl::OkStatus();
    for (const std::string& value : setting.values) {
      for (const absl::string_view part :
           absl::StrSplit(value, absl::ByAnyChar(", "), absl::SkipEmpty())) {
        if (!std::ranges::all_of(part, absl::ascii_isgraph))
          return InvalidArgument("an address must be printable ASCII");
        const std::string address(part);
        hosts.addresses.push_back(address.starts_with("unix:")
                                      ? "unix:" +
                                            AbsoluteNormal(FromFolder(address.substr(5))).string()
                                      : address);
      }
    }
    return absl::OkStatus();
  }

  absl::Status SetFlag(const ProjectSetting& setting, const Settable& flag) const {
    ASSAY_RETURN_IF_ERROR(CheckKind(setting, flag.takes));
    Words values = setting.values;
    // Labels add up, and the last one of a key counts.
    if (setting.key == "label") {
      flags_.labels.insert(flags_.labels.begin(), values.begin(), values.end());
      return absl::OkStatus();
    }
    if (flag.is_overridden || (flag.is_target && has_own_target_) || values.empty())
      return absl::OkStatus();
    for (std::string& value : values) {
      if (flag.is_path || MayBeAPath(setting.key, value)) value = FromFolder(value);
      if (flag.is_output) ASSAY_RETURN_IF_ERROR(CheckInside(value));
    }
    return flag.set(values);
  }

 private:
  static bool MayBeAPath(const std::string& key, const std::string& value) {
    if (key == "python") return value.find('/') != std::string::npos;
    return key == "known-failures" && value.find('=') == std::string::npos &&
           value.find_first_of("./") != std::string::npos;
  }

  std::string FromFolder(const std::string& path) const {
    return path.empty() ? path : (folder_ / path).string();
  }

  // Otherwise a checkout could write the user's own settings, such as the list of trusted hosts.
  absl::Status CheckInside(const std::string& path) const {
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::path top = fs::canonical(folder_ / ".", error);
    const fs::path inside =
        fs::weakly_canonical(fs::absolute(path, error), error).lexically_relative(top);
    if (path.empty() ||
        (!inside.empty() && *inside.begin() != ".." && !fs::is_symlink(top / inside, error)))
      return absl::OkStatus();
    return InvalidArgument("{} is outside the project's folder; give it as a flag", path);
  }

  const std::filesystem::path folder_;
  Flags& flags_;
  bool has_own_target_;
};

absl::Status CheckKeyExists(const std::string& key, const Words& all_keys) {
  if (std::ranges::count(all_keys, key) > 0) return absl::OkStatus();
  std::vector<std::string_view> keys(all_keys.begin(), all_keys.end());
  keys.insert(keys.end(), kHostKeys.begin(), kHostKeys.end());
  return InvalidArgument(
      "there is no such key{}",
      DidYouMean(key, keys, "the keys are `suites` and the flags of `assay run`"));
}

}  // namespace

absl::Status ApplyProjectFile(const Settables& own, absl::FunctionRef<Words()> all_keys,
                              Flags& flags) {
  ASSAY_ASSIGN_OR_RETURN(const ProjectFile file, ReadProjectFile());
  Defaults defaults(file.path, flags);
  std::optional<Words> keys;
  const auto apply = [&](const ProjectSetting& setting) {
    if (std::ranges::count(kCredentialKeys, setting.key) > 0) {
      return InvalidArgument(
          "credentials do not belong in a project: give them as a flag or a variable");
    }
    if (std::ranges::count(kHostKeys, setting.key) > 0) return defaults.SetHosts(setting);
    const auto flag = own.find(setting.key);
    if (flag == own.end() && !keys) keys = all_keys();
    flags.project_has_defaults |= flag == own.end() || !flag->second.is_target;
    if (flag == own.end()) return CheckKeyExists(setting.key, *keys);
    return flags.no_defaults ? absl::OkStatus() : defaults.SetFlag(setting, flag->second);
  };
  for (const ProjectSetting& setting : file.settings)
    ASSAY_RETURN_IF_ERROR(WithContext(apply(setting), setting.origin));
  return absl::OkStatus();
}

}  // namespace assay::client
