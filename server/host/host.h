// This machine's means to run tests: its sandbox, compilers, devices, runners and detectors.
#ifndef ASSAY_SERVER_HOST_HOST_H_
#define ASSAY_SERVER_HOST_HOST_H_

#include <filesystem>
#include <memory>
#include <stop_token>
#include <vector>

#include "assay/v1/host.pb.h"
#include "server/host/compile/compiler.h"
#include "server/host/host_detectors.h"
#include "server/host/host_options.h"
#include "server/host/pool/gpus.h"
#include "server/host/pool/pool.h"
#include "server/host/python/fork_servers.h"

namespace assay::host {

// Safe to use from several threads.
class Host {
 public:
  // Finds the compilers and the GPUs, and tries the sandbox. `events` must outlive the host.
  static absl::StatusOr<std::unique_ptr<Host>> Open(HostOptions options, DetectorTrial trial,
                                                    HostEvents& events);

  // The environment, the devices' health at this moment, and the state of the sandbox.
  v1::Host Describe() const;
  // Tries those that have not been tried yet. Empty on a host with no GPU.
  std::vector<v1::Detector> DescribeDetectors(const std::stop_token& stop);

  // FAILED_PRECONDITION if uploaded code needs a sandbox that cannot start here.
  absl::Status CheckTakesUploads() const;
  std::filesystem::path BuiltInLibrary(DeviceId device) const;

  const HostOptions& options() const { return options_; }
  HostEvents& events() const { return events_; }
  const Spawner& spawner() const { return spawner_; }
  Compiler& compiler() { return compiler_; }
  Pool& pool() { return pool_; }
  PythonEnvironments& pythons() { return pythons_; }
  ForkServers& fork_servers() { return fork_servers_; }
  HostDetectors& detectors() { return detectors_; }

 private:
  Host(HostOptions options, Spawner spawner, const Toolchain& toolchain, const GpuInventory& gpus,
       DetectorTrial trial, HostEvents& events);

  const HostOptions options_;
  HostEvents& events_;
  const v1::Environment environment_;
  const Spawner spawner_;
  Compiler compiler_;
  PythonEnvironments pythons_{options_, spawner_};
  ForkServers fork_servers_{options_, spawner_, compiler_.cache()};
  Pool pool_;
  HostDetectors detectors_;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_HOST_H_
