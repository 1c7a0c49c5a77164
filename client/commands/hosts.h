// The daemons that a command talks to: those that the user named, or a private one.
#ifndef ASSAY_CLIENT_COMMANDS_HOSTS_H_
#define ASSAY_CLIENT_COMMANDS_HOSTS_H_

#include <memory>
#include <string>
#include <vector>

#include "client/commands/flags.h"
#include "client/connection/connection.h"
#include "client/connection/private_daemon.h"

namespace assay::client {

class Hosts {
 public:
  // A private daemon starts in the background; `Connect` waits for it.
  static absl::StatusOr<Hosts> NamedOrPrivate(const ServerFlags& flags);
  // For commands on jobs, which would be lost with a private daemon.
  static absl::StatusOr<Hosts> Named(const ServerFlags& flags);

  absl::StatusOr<std::vector<Connection*>> Connect();

  // Fails if assay.toml chose the hosts, and the user must first agree to send these there.
  absl::Status CheckMaySend(const Uploads& uploads) const;

  // Calls `use` on one host after another, until one is not UNAVAILABLE.
  absl::Status WithAny(absl::FunctionRef<absl::Status(Connection&)> use);

  // Prints what `describe` gives for each host. Returns the exit status.
  absl::StatusOr<int> PrintEach(
      absl::FunctionRef<absl::StatusOr<std::string>(Connection&)> describe,
      bool with_headings = true);

  struct FoundJob {
    Connection* host;
    v1::Job job;
  };
  // Takes an id, the start of only one, or "last".
  absl::StatusOr<FoundJob> FindJob(const std::string& word, v1::JobSpec* spec = nullptr);

  bool is_private() const { return daemon_ != nullptr; }
  // What a private daemon has printed.
  std::string Log() const { return is_private() ? daemon_->Log() : ""; }

  // The flags that another command needs in order to reach `host`, each with a space before it.
  std::string FlagsFor(const Connection& host) const;

 private:
  absl::StatusOr<std::string> WholeId(const std::string& word);

  ServerFlags flags_;
  std::unique_ptr<PrivateDaemon> daemon_;
  std::vector<std::unique_ptr<Connection>> connections_;
};

}  // namespace assay::client

#endif  // ASSAY_CLIENT_COMMANDS_HOSTS_H_
