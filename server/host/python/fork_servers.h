// Python processes that have imported a framework, and fork runners in milliseconds.
#ifndef ASSAY_SERVER_HOST_PYTHON_FORK_SERVERS_H_
#define ASSAY_SERVER_HOST_PYTHON_FORK_SERVERS_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/host/compile/kernel_cache.h"
#include "server/host/python/environments.h"

namespace assay::host {

// There is one for each owner, environment, role and device, each in a sandbox of its own.
// Safe to use from several threads.
class ForkServers {
 public:
  struct Kind {
    std::string owner;
    std::shared_ptr<const PythonEnvironment> environment;
    // A framework, or another role that runner/python/start.py knows.
    std::string role;
  };
  struct Server {
    Fd cache_pin = {};
    Fd socket;
    std::unique_ptr<Process> process;
  };
  using Starter = absl::FunctionRef<absl::StatusOr<Server>()>;

  ForkServers(const HostOptions& options, const Spawner& spawner, const KernelCache& cache)
      : options_(options), spawner_(spawner), cache_(cache) {}

  // The folder of the owner's Python files, which the owner's runners can read.
  std::filesystem::path SourcesOf(const std::string& owner) const;
  // As `RunnerStarter`. INVALID_ARGUMENT if the environment cannot import the framework.
  absl::StatusOr<std::unique_ptr<Process>> Fork(const Kind& kind, const GpuAccess* gpu,
                                                const std::string& settings, std::vector<int> fds,
                                                const std::stop_token& stop);

  // These are for a server that the caller starts, such as a fork of another. `start` is called
  // unless one is known by `key`; like any other, it may have been ended for being idle.
  absl::StatusOr<std::unique_ptr<Process>> ForkFrom(const std::string& key, Starter start,
                                                    const std::string& settings,
                                                    std::vector<int> fds,
                                                    const std::stop_token& stop);
  void Keep(const std::string& key, Server server);
  // Closes its socket, and gives it a moment to end by itself.
  void Dismiss(const std::string& key);

  // Ends those that have had no runner for a long time, which lets their caches expire.
  void EndIdle();

 private:
  struct Slot {
    // Held while its server starts.
    std::timed_mutex starting;
    Server server;
    // Under the other mutex.
    Clock::time_point used;
  };

  std::shared_ptr<Slot> Find(const std::string& key);
  void Drop(const std::string& key, const std::shared_ptr<Slot>& slot);
  absl::StatusOr<Server> Start(const Kind& kind, const GpuAccess* gpu,
                               const std::stop_token& stop) const;
  absl::StatusOr<SpawnRequest> SpawnOf(const Kind& kind, const GpuAccess* gpu, Fd& cache_pin,
                                       const std::stop_token& stop) const;

  const HostOptions& options_;
  const Spawner& spawner_;
  const KernelCache& cache_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Slot>> slots_;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_PYTHON_FORK_SERVERS_H_
