#include "client/commands/hosts.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "client/commands/trusted_hosts.h"
#include "client/report/terminal.h"
#include "client/suite/spellings.h"
#include "proto/verdicts.h"
#include "report/run_results.h"

namespace assay::client {
namespace {

std::string FlagOr(const std::string& flag, const char* variable,
                   const std::string& fallback = "") {
  if (!flag.empty()) return flag;
  const char* value = std::getenv(variable);
  return value == nullptr || *value == '\0' ? fallback : value;
}

Words UsersAddresses(const ServerFlags& flags) {
  if (!flags.addresses.empty()) return flags.addresses;
  return absl::StrSplit(FlagOr("", "ASSAY_SERVER"), absl::ByAnyChar(", "), absl::SkipEmpty());
}

Words Addresses(const ServerFlags& flags) {
  const Words own = UsersAddresses(flags);
  return own.empty() ? flags.project.addresses : own;
}

// The project's TLS settings are about its own hosts, and no others.
bool AreTheProjects(const ServerFlags& flags) {
  return std::ranges::all_of(Addresses(flags), [&](const std::string& address) {
    return std::ranges::count(flags.project.addresses, address) > 0;
  });
}

bool UsesProjectsCa(const ServerFlags& flags) {
  return FlagOr(flags.tls_ca, "ASSAY_TLS_CA").empty() && !flags.project.tls_ca.empty() &&
         AreTheProjects(flags);
}

absl::StatusOr<std::string> ReadCredential(const std::string& path) {
  if (path.empty()) return "";
  absl::StatusOr<std::string> text = ReadFile(path, 1 << 22);
  if (!text.ok()) return AsUsageError(text.status());
  absl::StripAsciiWhitespace(&*text);
  if (text->empty()) return InvalidArgument("{} is empty", path);
  return text;
}

absl::StatusOr<std::string> ReadPem(const std::string& path) {
  ASSAY_ASSIGN_OR_RETURN(const std::string text, ReadCredential(path));
  if (!path.empty() && text.find("-----BEGIN") == std::string::npos) {
    return InvalidArgument("{} is not in PEM format", path);
  }
  return text.empty() ? text : text + "\n";
}

absl::StatusOr<Seconds> ParseTimeout(const std::string& text, std::string_view flag) {
  const absl::StatusOr<google::protobuf::Duration> duration = ParseDuration(text);
  if (!duration.ok()) return AsUsageError(WithContext(duration.status(), flag));
  return Seconds(static_cast<double>(duration->seconds()) + duration->nanos() * 1e-9);
}

absl::StatusOr<ConnectionOptions> OptionsFrom(const ServerFlags& flags, bool has_spares) {
  ConnectionOptions options;
  ASSAY_ASSIGN_OR_RETURN(options.token,
                         ReadCredential(FlagOr(flags.token_file, "ASSAY_TOKEN_FILE")));
  options.token = FlagOr(options.token, "ASSAY_TOKEN");
  absl::StripAsciiWhitespace(&options.token);
  if (!std::ranges::all_of(options.token, absl::ascii_isgraph)) {
    return InvalidArgument("a token must be one word of printable ASCII");
  }
  ASSAY_ASSIGN_OR_RETURN(options.ca, ReadPem(FlagOr(flags.tls_ca, "ASSAY_TLS_CA")));
  const ProjectHosts& project = flags.project;
  const bool uses_projects_ca = UsesProjectsCa(flags);
  if (uses_projects_ca) {
    ASSAY_ASSIGN_OR_RETURN(options.ca, ReadPem(project.tls_ca));
  }
  ASSAY_ASSIGN_OR_RETURN(options.certificate, ReadPem(FlagOr(flags.tls_cert, "ASSAY_TLS_CERT")));
  ASSAY_ASSIGN_OR_RETURN(options.key, ReadPem(FlagOr(flags.tls_key, "ASSAY_TLS_KEY")));
  if (options.certificate.empty() != options.key.empty()) {
    return InvalidArgument("--tls-cert and --tls-key go together");
  }
  const bool has_credentials = !options.token.empty() || !options.certificate.empty();
  if (has_credentials && (uses_projects_ca || UsersAddresses(flags).empty())) {
    ASSAY_RETURN_IF_ERROR(CheckTrusted(project, Addresses(flags), uses_projects_ca));
  }
  const std::string tls = FlagOr("", "ASSAY_TLS", project.tls && AreTheProjects(flags) ? "1" : "0");
  options.tls = flags.tls || (tls != "0" && tls != "false") || !options.ca.empty() ||
                !options.certificate.empty();
  const std::string connect =
      FlagOr(flags.connect_timeout, "ASSAY_CONNECT_TIMEOUT", project.connect_timeout);
  ASSAY_ASSIGN_OR_RETURN(options.connect_timeout,
                         ParseTimeout(connect.empty() ? "2s" : connect, "--connect-timeout"));
  std::string reconnect =
      FlagOr(flags.reconnect_timeout, "ASSAY_RECONNECT_TIMEOUT", project.reconnect_timeout);
  if (reconnect.empty()) reconnect = has_spares ? "10s" : "5m";
  ASSAY_ASSIGN_OR_RETURN(options.reconnect_timeout, ParseTimeout(reconnect, "--reconnect-timeout"));
  options.on_outage = [](const std::string& address) {
    PrintNotice(fmt::format("{} does not answer; trying again", address));
  };
  return options;
}

}  // namespace

absl::StatusOr<Hosts> Hosts::NamedOrPrivate(const ServerFlags& flags) {
  if (!Addresses(flags).empty()) return Named(flags);
  Hosts hosts;
  ASSAY_ASSIGN_OR_RETURN(hosts.daemon_, PrivateDaemon::Start());
  return hosts;
}

absl::StatusOr<Hosts> Hosts::Named(const ServerFlags& flags) {
  ASSAY_ASSIGN_OR_RETURN(const std::vector<Endpoint> endpoints, ResolveEndpoints(Addresses(flags)));
  if (endpoints.empty()) {
    return InvalidArgument(
        "jobs are kept by a running assayd: name one with --server, ASSAY_SERVER or assay.toml");
  }
  ASSAY_ASSIGN_OR_RETURN(const ConnectionOptions options,
                         OptionsFrom(flags, endpoints.size() > 1 && !flags.each_host));
  Hosts hosts;
  hosts.flags_ = flags;
  for (const Endpoint& endpoint : endpoints) {
    ASSAY_ASSIGN_OR_RETURN(hosts.connections_.emplace_back(), Connection::Open(endpoint, options));
  }
  return hosts;
}

absl::StatusOr<std::vector<Connection*>> Hosts::Connect() {
  if (connections_.empty()) {
    // The connection is opened while the daemon starts. It has no retry timeouts, because nobody
    // would restart a private daemon.
    ASSAY_ASSIGN_OR_RETURN(auto connection, Connection::Open(daemon_->endpoint(), {}));
    ASSAY_RETURN_IF_ERROR(daemon_->AwaitReady());
    connections_.push_back(std::move(connection));
  }
  std::vector<Connection*> all(connections_.size());
  std::ranges::transform(connections_, all.begin(), [](const auto& owned) { return owned.get(); });
  return all;
}

absl::Status Hosts::CheckMaySend(const Uploads& uploads) const {
  if (is_private() || !UsersAddresses(flags_).empty()) return absl::OkStatus();
  return CheckTrustedWithFiles(flags_.project, uploads, UsesProjectsCa(flags_));
}

absl::Status Hosts::WithAny(absl::FunctionRef<absl::Status(Connection&)> use) {
  ASSAY_ASSIGN_OR_RETURN(const std::vector<Connection*> all, Connect());
  absl::Status status;
  for (Connection* host : all) {
    status = use(*host);
    if (!absl::IsUnavailable(status)) break;
  }
  return status;
}

absl::StatusOr<int> Hosts::PrintEach(
    absl::FunctionRef<absl::StatusOr<std::string>(Connection&)> describe, bool with_headings) {
  ASSAY_ASSIGN_OR_RETURN(const std::vector<Connection*> all, Connect());
  int status = kExitPassed;
  for (Connection* host : all) {
    if (all.size() > 1 && with_headings)
      Print(Printable(fmt::format("{}# {}\n", host == all[0] ? "" : "\n", host->address())));
    const absl::StatusOr<std::string> text = describe(*host);
    if (text.ok()) {
      Print(Printable(*text));
    } else {
      PrintNotice(Message(text.status()));
      status = ExitStatus(text.status());
    }
  }
  return status;
}

absl::StatusOr<std::string> Hosts::WholeId(const std::string& word) {
  constexpr size_t kIdLength = 16;
  constexpr int kMostNamed = 5;
  if (word.empty()) return InvalidArgument("a job's id cannot be empty");
  if (word.size() >= kIdLength) return word;
  const bool is_last = word == "last";
  v1::JobFilter filter;
  filter.set_only_own(is_last);
  if (!is_last) filter.set_id_prefix(Printable(word));
  // A host that does not answer may have the job that is meant, so that is an error.
  std::vector<v1::Job> jobs;
  for (const auto& host : connections_) {
    ASSAY_ASSIGN_OR_RETURN(const auto found, host->ListJobs(is_last ? 1 : kMostNamed, filter));
    jobs.insert(jobs.end(), found.begin(), found.end());
  }
  if (jobs.empty() && is_last) return InvalidArgument("you have no job yet, or all have expired");
  if (jobs.empty()) return word;
  if (is_last || jobs.size() == 1) return std::ranges::max(jobs, IsOlder<v1::Job>).id();
  std::string ids;
  for (const v1::Job& job : jobs) ids += " " + job.id();
  return InvalidArgument("'{}' is the start of several jobs' ids, such as{}", word, ids);
}

absl::StatusOr<Hosts::FoundJob> Hosts::FindJob(const std::string& word, v1::JobSpec* spec) {
  ASSAY_ASSIGN_OR_RETURN(const std::string id, WholeId(word));
  absl::Status why = InvalidArgument("there is no job '{}', or it has expired", id);
  for (const auto& host : connections_) {
    absl::StatusOr<v1::Job> job = host->GetJob(Printable(id), spec);
    if (job.ok()) return FoundJob{host.get(), *std::move(job)};
    if (!absl::IsNotFound(job.status())) why = job.status();
  }
  return why;
}

std::string Hosts::FlagsFor(const Connection& host) const {
  std::string text;
  const auto add = [&](std::string_view flag, const std::string& value) {
    if (!value.empty()) text += fmt::format(" {} {}", flag, ShellQuote(value));
  };
  if (!flags_.addresses.empty() || connections_.size() > 1) add("--server", host.address());
  if (flags_.tls) text += " --tls";
  add("--tls-ca", flags_.tls_ca);
  add("--tls-cert", flags_.tls_cert);
  add("--tls-key", flags_.tls_key);
  add("--token-file", flags_.token_file);
  return Printable(text);
}

}  // namespace assay::client
