#include "client/commands/trusted_hosts.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>

#include <cstdlib>
#include <filesystem>
#include <set>

#include "base/fd.h"
#include "base/sha256.h"
#include "base/text.h"
#include "client/commands/commands.h"
#include "client/report/terminal.h"
#include "client/suite/files/paths.h"

namespace assay::client {
namespace {

// Empty if there is no home: a relative path would lie in the checkout.
std::filesystem::path TrustFile() {
  for (const auto& [variable, below] :
       {std::pair("XDG_CONFIG_HOME", "assay"), {"HOME", ".config/assay"}}) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && *folder == '/')
      return std::filesystem::path(folder) / below / "trusted-hosts";
  }
  return {};
}

// Each is an address, and then perhaps a space and the digest of an authority's file.
std::set<std::string> TrustedLines() {
  std::set<std::string> lines;
  const std::string text = ReadFile(TrustFile(), 1 << 20).value_or("");
  for (const absl::string_view line : absl::StrSplit(text, '\n'))
    lines.emplace(absl::StripAsciiWhitespace(line));
  return lines;
}

absl::StatusOr<std::string> AuthoritySuffix(const std::string& path) {
  if (path.empty()) return "";
  const absl::StatusOr<std::string> digest = DigestOfFile(path);
  if (!digest.ok()) return AsUsageError(digest.status());
  return " " + *digest;
}

absl::Status CheckAgreed(const ProjectHosts& project, const Words& addresses, bool with_ca,
                         std::string_view what) {
  const std::set<std::string> lines = TrustedLines();
  ASSAY_ASSIGN_OR_RETURN(const std::string suffix, AuthoritySuffix(with_ca ? project.tls_ca : ""));
  for (const std::string& address : addresses) {
    if (lines.contains(address + suffix)) continue;
    return InvalidArgument(
        "{} chooses the host {}{}, and you have not agreed to send {} there.\n"
        "If you know it, run `assay trust` once, or name it yourself with ASSAY_SERVER{}.",
        project.file, address, with_ca ? " with the authority " + project.tls_ca : "", what,
        with_ca ? " and ASSAY_TLS_CA" : "");
  }
  return absl::OkStatus();
}

// A home folder may be a git checkout too, but no project that lies in it came with that.
std::filesystem::path TopOfCheckout(const std::filesystem::path& file,
                                    const std::filesystem::path& home) {
  std::filesystem::path folder = RealPath(file.parent_path() / ".");
  std::error_code ignored;
  for (auto above = folder; !IsWithin(home, above); above = above.parent_path()) {
    if (std::filesystem::exists(above / ".git", ignored)) return above;
  }
  return folder;
}

}  // namespace

absl::Status CheckTrusted(const ProjectHosts& project, const Words& addresses, bool with_ca) {
  return CheckAgreed(project, addresses, with_ca, "your credentials");
}

absl::Status CheckTrustedWithFiles(const ProjectHosts& project, const Uploads& uploads,
                                   bool with_ca) {
  namespace fs = std::filesystem;
  const char* named_home = std::getenv("HOME");
  const fs::path home = RealPath(named_home != nullptr && *named_home == '/' ? named_home : "/");
  const fs::path top = TopOfCheckout(project.file, home);
  for (const auto& [digest, path] : uploads.paths) {
    const fs::path real = RealPath(path);
    std::error_code ignored;
    const bool is_public =
        (fs::status(real, ignored).permissions() & fs::perms::others_read) != fs::perms::none;
    if (IsWithin(real, top) || (is_public && !IsWithin(real, home))) continue;
    return CheckAgreed(project, project.addresses, with_ca,
                       fmt::format("{}, from outside the project,", Printable(real.string())));
  }
  return absl::OkStatus();
}

absl::StatusOr<int> TrustCommand(const Flags& flags) {
  const ProjectHosts& project = flags.server.project;
  if (project.addresses.empty()) return InvalidArgument("no assay.toml here names a server");
  const std::filesystem::path path = TrustFile();
  if (path.empty()) return InvalidArgument("there is no HOME to keep the trusted hosts in");
  ASSAY_ASSIGN_OR_RETURN(const std::string suffix, AuthoritySuffix(project.tls_ca));
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  const std::set<std::string> lines = TrustedLines();
  // An editor may have left the last line open.
  std::string more = ReadFile(path, 1 << 20).value_or("\n").ends_with('\n') ? "" : "\n";
  std::string said;
  for (const std::string& address : project.addresses) {
    if (!lines.contains(address + suffix)) more += address + suffix + "\n";
    said += fmt::format("Your credentials may now go to {}{}.\n", address,
                        suffix.empty() ? "" : ", as certified by " + project.tls_ca);
  }
  ASSAY_ASSIGN_OR_RETURN(const Fd file, Open(path, O_WRONLY | O_CREAT | O_APPEND, 0600));
  ASSAY_RETURN_IF_ERROR(WithContext(WriteAll(file.get(), more), path.string()));
  Print(Printable(fmt::format("{}To take that back, edit {}.\n", said, path.string())));
  return kExitPassed;
}

}  // namespace assay::client
