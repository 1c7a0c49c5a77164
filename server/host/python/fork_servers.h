// Python processes that have imported a framework, and fork runners in milliseconds.
#ifndef ASSAY_SERVER_HOST_PYTHON_FORK_SERVERS_H_
#define ASSAY_SERVER_HOST_PYTHON_FORK_SERVERS_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/host/compile/kernel_cache.h"
#include "server/host/python/environments.h"

namespace assay::host {

// There is one for each owner, environment, framework and device, each in a sandbox of its own.
// Safe to use from several threads.
class ForkServers {
 public:
  struct Kind {
    std::string owner;
    std::shared_ptr<const PythonEnvironment> environment;
    std::string framework;
  };

  ForkServers(const HostOptions& options, const Spawner& spawner, const KernelCache& cache)
      : options_(options), spawner_(spawner), cache_(cache) {}

  // The folder of the owner's Python files, which the owner's runners can read.
  std::filesystem::path SourcesOf(const std::string& owner) const;
  // As `RunnerStarter`. INVALID_ARGUMENT if the environment cannot import the framework.
  absl::StatusOr<std::unique_ptr<Process>> Fork(const Kind& kind, const GpuAccess* gpu,
                                                const std::string& settings, std::vector<int> fds,
                                                const std::stop_token& stop);
  // Ends those that have had no runner for a long time, which lets their caches expire.
  void EndIdle();

 private:
  struct Server {
    // Held while it starts.
    std::timed_mutex starting;
    Fd cache_pin;
    Fd socket;
    std::unique_ptr<Process> process;
    // Under the other mutex.
    Clock::time_point used;
  };

  std::shared_ptr<Server> Find(const std::string& key);
  void Drop(const std::string& key, const std::shared_ptr<Server>& server);
  absl::Status Start(const Kind& kind, const GpuAccess* gpu, Server& server,
                     const std::stop_token& stop) const;
  absl::StatusOr<SpawnRequest> SpawnOf(const Kind& kind, const GpuAccess* gpu, Server& server,
                                       const std::stop_token& stop) const;

  const HostOptions& options_;
  const Spawner& spawner_;
  const KernelCache& cache_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Server>> servers_;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_PYTHON_FORK_SERVERS_H_
