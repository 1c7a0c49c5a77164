// The Python environments that this host offers.
#ifndef ASSAY_SERVER_HOST_PYTHON_ENVIRONMENTS_H_
#define ASSAY_SERVER_HOST_PYTHON_ENVIRONMENTS_H_

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "assay/v1/host.pb.h"
#include "server/host/host_options.h"
#include "server/host/spawn/spawner.h"

namespace assay::host {

// As it was at one time. Installing a package gives a new one.
struct PythonEnvironment {
  // For messages: "'torch'", or a path in quotes.
  std::string label;
  // Differs between two states of one environment.
  std::string key;
  std::string program;
  std::string version;
  std::map<std::string, std::string> packages;
  // The frameworks that were built with CUDA.
  std::set<std::string> with_cuda;
  // All that it needs to run.
  std::vector<std::filesystem::path> folders;
  // When each folder that it imports from last changed.
  std::map<std::filesystem::path, std::filesystem::file_time_type> stamps;

  void Record(v1::Environment& record) const;
};

// Safe to use from several threads.
class PythonEnvironments {
 public:
  PythonEnvironments(const HostOptions& options, const Spawner& spawner)
      : options_(options), spawner_(spawner) {}

  // For `RunOptions.python`. It is quick, and an error is the caller's fault.
  absl::StatusOr<NamedPython> Choose(const std::string& wanted) const;
  // Asks the environment about itself the first time, and again after it has changed.
  absl::StatusOr<std::shared_ptr<const PythonEnvironment>> Describe(const NamedPython& python,
                                                                    const std::stop_token& stop);

 private:
  absl::StatusOr<PythonEnvironment> Ask(const NamedPython& python,
                                        const std::stop_token& stop) const;

  const HostOptions& options_;
  const Spawner& spawner_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const PythonEnvironment>> known_;
};

// Holds start.py and describe.py.
std::filesystem::path PythonScripts(const HostOptions& options);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_PYTHON_ENVIRONMENTS_H_
