#include "server/daemon/config.h"

#include <absl/strings/numbers.h>
#include <unistd.h>

#include <filesystem>

#include "base/fd.h"
#include "base/parallel.h"
#include "server/daemon/access/address.h"
#include "server/daemon/access/certificates.h"
#include "server/workload/upload_check.h"

namespace assay::daemon {
namespace {

// The machine's memory, or the container's if that is less.
int64_t UsableMemory() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    int64_t limit = 0;
    if (absl::SimpleAtoi(ReadFile(path, 64).value_or(""), &limit)) bytes = std::min(bytes, limit);
  }
  return bytes;
}

constexpr int kSpareThreads = 8;

std::string DefaultStateDir() {
  if (const char* state = std::getenv("XDG_STATE_HOME"); state != nullptr && *state == '/') {
    return fmt::format("{}/assay", state);
  }
  const char* const home = std::getenv("HOME");
  return home != nullptr ? fmt::format("{}/.local/state/assay", home) : "/var/lib/assay";
}

absl::StatusOr<ListenAddress> CheckListener(const Config& config, const std::string& text,
                                            std::string_view flag) {
  absl::StatusOr<ListenAddress> address = ListenAddress::Parse(text);
  ASSAY_RETURN_IF_ERROR(WithContext(address.status(), flag));
  const AccessOptions& access = config.access;
  if (address->IsLocal() || config.insecure || (access.UsesTls() && access.Authenticates()))
    return address;
  return InvalidArgument(
      "{} can be reached from other machines, so it needs TLS (--tls-cert and --tls-key) and "
      "authentication (--token-file or --client-ca); on a trusted network, pass --insecure",
      text);
}

}  // namespace

Config::Config() {
  jobs.workers = 0;
  compilers = std::max(2, CoreCount());
  jobs.listers = std::max(2, CoreCount() / 2);
  jobs.spare_threads = kSpareThreads;
  jobs.budget.host_bytes = UsableMemory() / 4 * 3;
}

std::vector<LimitSetting> LimitSettings(Config& config) {
  return {
      {"max_request_bytes", &config.jobs.max_request_bytes, "One job's suites, as sent"},
      {"max_cases_per_job", &config.case_limits.max_cases_per_job, "Cases in one job"},
      {"max_case_bytes", &config.case_limits.max_case_bytes, "A case's tensors and their copies"},
      {"max_reference_gigaflops", &config.case_limits.max_reference_gigaflops,
       "Billions of operations in a case's float64 reference"},
      {"max_workspace_bytes", &config.case_limits.max_workspace_bytes, "A kernel's workspace"},
      {"max_timeout_seconds", &config.case_limits.max_timeout_seconds, "Caps a test's timeout"},
      {"max_process_memory_bytes", &config.process_limits.max_process_memory_bytes,
       "Memory that uploaded code allocates"},
      {"max_tasks", &config.process_limits.max_tasks, "Processes and threads of uploaded code"},
      {"max_output_bytes", &config.process_limits.max_output_bytes, "Output kept for a case"},
      {"max_compile_seconds", &config.process_limits.max_compile_seconds, "Compiling one kernel"},
      {"max_file_bytes", &config.files.max_file_bytes, "One uploaded or dumped file"},
      {"max_file_bytes_per_owner", &config.files.max_file_bytes_per_owner, "An owner's files"},
      {"max_jobs_per_owner", &config.jobs.max_jobs_per_owner,
       "An owner's jobs that have not ended"},
      {"max_watches_per_owner", &config.stream_limits.max_watches_per_owner,
       "An owner's open watches"},
      {"max_transfers_per_owner", &config.stream_limits.max_transfers_per_owner,
       "An owner's open uploads, downloads and listings"},
      {"host_memory_bytes", &config.jobs.budget.host_bytes, "Host memory for all running cases"},
      {"device_memory_bytes", &config.device_memory_bytes,
       "Memory of each GPU for the cases running on it; 0 is 90% of it", 0},
      {"min_free_disk_bytes", &config.min_free_disk_bytes,
       "With less free, new jobs and files are refused", 0},
      {"keep_jobs_seconds", &config.kept_jobs.max_age_seconds,
       "Jobs expire this long after ending"},
      {"keep_jobs_bytes", &config.kept_jobs.max_bytes, "Past this, the oldest jobs expire"},
      {"keep_files_seconds", &config.kept_files.max_age_seconds, "Files unused this long expire"},
      {"keep_files_bytes", &config.kept_files.max_bytes, "Past this, the least used files expire"},
      {"keep_kernels_seconds", &config.kept_kernels.max_age_seconds,
       "Compiled kernels unused this long expire"},
      {"keep_kernels_bytes", &config.kept_kernels.max_bytes,
       "Past this, the least used kernels expire"},
  };
}

absl::StatusOr<std::vector<host::NamedPython>> NamedPythons(const Config& config) {
  std::vector<host::NamedPython> pythons;
  for (const std::string& setting : config.pythons) {
    const size_t equals = setting.find('=');
    host::NamedPython python = {setting.substr(0, equals), setting.substr(equals + 1)};
    if (equals == std::string::npos || python.name.empty() || !HasOnly(python.name, "_-.+")) {
      return InvalidArgument("--python takes NAME=PATH, as in torch=/opt/venv, not '{}'", setting);
    }
    if (std::ranges::count(pythons, python.name, &host::NamedPython::name) > 0) {
      return InvalidArgument("--python names '{}' twice", python.name);
    }
    std::error_code error;
    if (!std::filesystem::exists(python.path, error)) {
      return InvalidArgument("--python {}: there is no '{}'", python.name, python.path);
    }
    python.path = std::filesystem::absolute(python.path, error);
    pythons.push_back(std::move(python));
  }
  return pythons;
}

absl::Status Complete(Config& config) {
  ASSAY_RETURN_IF_ERROR(NamedPythons(config).status());
  if (config.is_private) {
    if (config.state_dir.empty()) return InvalidArgument("--private needs a --state-dir to remove");
    config.no_sandbox = true;
    config.metrics_listen = "off";
    config.log_level = "warning";
    config.files.durable = false;
    config.min_free_disk_bytes = 0;
    config.access = {};
  }
  if (config.state_dir.empty()) config.state_dir = DefaultStateDir();
  if (config.cache_dir.empty()) config.cache_dir = config.state_dir + "/kernels";
  // More than the compilers, so that a job which needs none does not wait behind those that do.
  config.jobs.preparers = config.compilers + kSpareThreads;
  config.case_limits.max_case_bytes =
      std::min(config.case_limits.max_case_bytes, config.jobs.budget.host_bytes);

  ASSAY_RETURN_IF_ERROR(CheckListener(config, config.listen, "--listen").status());
  if (config.web_listen != "off") {
    ASSAY_ASSIGN_OR_RETURN(const auto web,
                           CheckListener(config, config.web_listen, "--web-listen"));
    if (!web.socket_path.empty()) return InvalidArgument("--web-listen: a browser needs HOST:PORT");
  }
  return CheckTlsFiles(config.access);
}

}  // namespace assay::daemon
