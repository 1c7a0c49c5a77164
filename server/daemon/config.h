// The daemon's settings.
#ifndef ASSAY_SERVER_DAEMON_CONFIG_H_
#define ASSAY_SERVER_DAEMON_CONFIG_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/daemon/access/authenticator.h"
#include "server/daemon/jobs/job_manager.h"
#include "server/daemon/rpc/backend.h"
#include "server/daemon/store/file_store.h"
#include "server/daemon/store/retention.h"
#include "server/host/host_options.h"
#include "server/host/spawn/process_limits.h"

namespace assay::daemon {

struct Config {
  // Its defaults suit this machine.
  Config();

  std::string listen = "127.0.0.1:7447";
  // These three may be "off".
  std::string metrics_listen = "127.0.0.1:7448";
  std::string health_listen = "off";
  std::string web_listen = "off";
  std::string state_dir;
  std::string cache_dir;
  std::string log_level = "info";
  // NAME=PATH.
  std::vector<std::string> pythons;
  bool no_sandbox = false;
  bool no_resume = false;
  bool insecure = false;
  bool is_private = false;
  int ready_fd = -1;
  int64_t drain_seconds = 20;

  AccessOptions access;
  // The daemon fills in the GPUs' budgets, and the number of workers if that is 0.
  JobOptions jobs;
  int compilers = 1;
  int64_t device_memory_bytes = 0;
  Limits case_limits;
  host::ProcessLimits process_limits;
  StreamLimits stream_limits;
  FileStore::Options files = {int64_t{16} << 30, int64_t{64} << 30};
  int64_t min_free_disk_bytes = 256 << 20;
  Retention kept_jobs = {30 * 86'400, int64_t{10} << 30};
  Retention kept_files = {7 * 86'400, int64_t{64} << 30};
  Retention kept_kernels = {30 * 86'400, int64_t{10} << 30};
};

// A limit has one name: in refusals, in `Host.limits`, in a config file, and as a flag.
struct LimitSetting {
  std::string name;
  int64_t* value;
  std::string help;
  int64_t least = 1;
};
std::vector<LimitSetting> LimitSettings(Config& config);

absl::StatusOr<std::vector<host::NamedPython>> NamedPythons(const Config& config);

// Applies what settings imply for each other, and refuses those that are unsafe together.
absl::Status Complete(Config& config);

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_CONFIG_H_
