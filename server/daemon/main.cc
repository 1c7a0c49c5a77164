#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>

#include "server/daemon/command_line.h"
#include "server/daemon/daemon.h"
#include "server/daemon/log/log.h"

namespace assay::daemon {
namespace {

int Refuse(const absl::Status& status, int exit_status) {
  fmt::print(stderr, "assayd: {}\n", Message(status));
  return exit_status;
}

// Each connection and each runner takes descriptors, and the usual soft limit is only 1,024.
void AllowMoreDescriptors() {
  rlimit limit = {};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65'536));
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Each case frees what the next one allocates. By default glibc hands much of that back to the
// system in between, and touching it again costs more than most checks do.
void KeepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 24 << 20);
  mallopt(M_TRIM_THRESHOLD, 48 << 20);
}

// A private daemon removes its folder, so that must hold nothing that anybody would miss.
absl::Status CheckDisposable(const std::string& folder) {
  std::error_code error;
  if (!std::filesystem::exists(folder, error) || std::filesystem::is_empty(folder, error)) {
    return absl::OkStatus();
  }
  return InvalidArgument("--private removes its --state-dir, but {} is not empty", folder);
}

int RunDaemon(int argc, char** argv) {
  Config config;
  if (const std::optional<int> status = ParseCommandLine(argc, argv, config)) return *status;
  absl::Status usage = Complete(config);
  if (config.is_private) usage.Update(CheckDisposable(config.state_dir));
  Fd ready(config.ready_fd);
  if (ready && fcntl(ready.get(), F_SETFD, FD_CLOEXEC) != 0)
    usage.Update(SystemError("--ready-fd"));
  if (!usage.ok()) return Refuse(usage, kBadUsage);

  SetLogLevel(config.log_level);
  AllowMoreDescriptors();
  KeepFreedMemory();
  const absl::StatusOr<StopSignal> stop = StopSignal::Install(config.is_private);
  if (!stop.ok()) return Refuse(stop.status(), EXIT_FAILURE);
  const absl::StatusOr<std::unique_ptr<Daemon>> started = Daemon::Start(config);
  const int status = started.ok() ? EXIT_SUCCESS : Refuse(started.status(), EXIT_FAILURE);
  bool closed = true;
  if (started.ok()) {
    Daemon& daemon = **started;
    if (ready) WriteAll(ready.get(), daemon.Addresses() + "\n").IgnoreError();
    ready.Close();
    daemon.Serve(*stop);
    if (!config.is_private) daemon.Drain(*stop);
    closed = daemon.Close();
    LogInfo("stopped");
  }
  std::error_code ignored;
  if (config.is_private) std::filesystem::remove_all(config.state_dir, ignored);
  if (!closed) std::_Exit(status);
  // Returning would wait for the gRPC and HTTP servers to take themselves apart.
  std::exit(status);
}

}  // namespace
}  // namespace assay::daemon

int main(int argc, char** argv) { return assay::daemon::RunDaemon(argc, argv); }
