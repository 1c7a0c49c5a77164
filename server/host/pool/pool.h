// Warm runners, and the devices that they run on.
#ifndef ASSAY_SERVER_HOST_POOL_POOL_H_
#define ASSAY_SERVER_HOST_POOL_POOL_H_

#include <condition_variable>
#include <filesystem>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "server/host/pool/devices.h"
#include "server/host/pool/runner_process.h"
#include "server/host/pool/runner_setup.h"

namespace assay::host {

struct PoolOptions {
  std::filesystem::path runner = {};
  // The built-in CUDA kernels, which the probe of a GPU uses.
  std::filesystem::path probe_library = {};
  // Its `probe` is the pool's to set.
  DevicesOptions devices = {};
  int max_idle = 4;
  Seconds evict_after{120};
  // A large arena is kept for this long, because touching new memory is slow.
  Seconds trim_after{30};
};

// Safe to use from several threads. It must outlive its leases.
class Pool {
 public:
  // One for the ordinary launch, and one for each tool of compute-sanitizer.
  static constexpr int kMostIdlePerGpu = 5;

  Pool(PoolOptions options, const Spawner& spawner, HostEvents& events);

  Devices& devices() { return devices_; }
  const Devices& devices() const { return devices_; }

  // The runner that was last given back for this library and device, if possible from this core;
  // or a new one. `setup` must outlive the lease.
  absl::StatusOr<std::unique_ptr<Runner>> Lease(const RunnerSetup& setup, DeviceId device,
                                                const std::stop_token& stop,
                                                std::optional<int> preferred_gpu = {},
                                                bool fresh = false);

  // As `Devices::Take`, for a process that is not a runner.
  absl::StatusOr<std::unique_ptr<Devices::Claim>> ClaimForProgram(
      DeviceId device, const std::stop_token& stop, std::optional<int> preferred_gpu = {});
  // Ends the idle runners with this key.
  void Forget(const std::string& key);

 private:
  class Leased;

  struct Warm {
    std::string key;
    DeviceId device;
    const GpuAccess* gpu = nullptr;
    std::unique_ptr<Arena> arena = {};
    std::unique_ptr<RunnerProcess> process = {};
    bool loaded = false;
    Clock::time_point idle_since = {};
    // Whose cache holds the arena. From another core, writing it can take five times as long.
    int core = -1;
  };
  using WarmList = std::vector<std::unique_ptr<Warm>>;

  absl::Status StartProcess(const RunnerSetup& setup, Warm& warm,
                            const std::stop_token& stop) const;
  std::unique_ptr<Warm> TakeIdle(const std::string& key, DeviceId device);
  void GiveBack(std::unique_ptr<Warm> warm);
  // Visits the idle runners from the newest on, and ends those that `unwanted` picks.
  void Evict(const std::function<bool(Warm&)>& unwanted);
  // On a GPU that allows one process, an idle runner would keep a new one from starting.
  void MakeWayOn(const GpuAccess* gpu);
  void Tidy(const std::stop_token& stop);
  absl::Status Probe(const GpuAccess& gpu, const std::stop_token& stop);

  const PoolOptions options_;
  const Spawner& spawner_;
  HostEvents& events_;
  std::mutex mutex_;
  // Oldest first.
  WarmList idle_;
  // Last, because their threads use the members above.
  Devices devices_;
  std::jthread tidier_;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_POOL_POOL_H_
