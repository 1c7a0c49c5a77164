// The daemon's parts, put together.
#ifndef ASSAY_SERVER_DAEMON_DAEMON_H_
#define ASSAY_SERVER_DAEMON_DAEMON_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/daemon/config.h"
#include "server/daemon/rpc/server.h"
#include "server/daemon/stop_signal.h"
#include "server/daemon/store/state_dir.h"
#include "server/daemon/web/web_server.h"

namespace assay::daemon {

class Daemon {
 public:
  // It is serving when this returns.
  static absl::StatusOr<std::unique_ptr<Daemon>> Start(Config config);
  ~Daemon();

  // The address of the API, a space, and that of /metrics or "off".
  std::string Addresses() const;

  // Keeps health, tokens and expiry up to date until a stop is asked for.
  void Serve(const StopSignal& stop);
  // Takes no new job, and lets the others go on until they end, time is up, or `stop` comes again.
  void Drain(const StopSignal& stop);
  // Stops jobs, calls and runners, and closes the database. Destroying the rest takes seconds.
  // False if a call does not end. Every result is stored by then, and the process must exit without
  // running any destructor.
  [[nodiscard]] bool Close();

 private:
  explicit Daemon(Config config) : config_(std::move(config)) {}
  absl::Status OpenState();
  absl::Status StartJobs();
  absl::Status Listen(const std::vector<v1::Operator>& operators);
  absl::Status ServeMetricsAndHealth();
  absl::Status ServePage();
  void UpdateHealth();
  void ReloadTokens();
  void Expire();

  Config config_;
  std::unique_ptr<Authenticator> authenticator_;
  absl::Status token_file_status_;
  std::optional<StateDir> state_;
  std::unique_ptr<JobStore> store_;
  std::unique_ptr<Indexer> indexer_;
  std::optional<History> history_;
  std::unique_ptr<FileStore> files_;
  std::shared_ptr<Metrics> metrics_;
  std::unique_ptr<Executor> executor_;
  std::unique_ptr<JobManager> jobs_;
  std::unique_ptr<MetricsEndpoint> metrics_endpoint_;
  std::optional<Site> site_;
  std::unique_ptr<WebServer> web_;
  // The first serves the API.
  std::vector<std::unique_ptr<RpcServer>> servers_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_DAEMON_H_
