// Who may use which device, and which GPUs are in service.
#ifndef ASSAY_SERVER_HOST_POOL_DEVICES_H_
#define ASSAY_SERVER_HOST_POOL_DEVICES_H_

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "server/host/pool/events.h"
#include "server/host/spawn/spawner.h"
#include "server/workload/batch.h"

namespace assay::host {

struct DeviceHealth {
  DeviceId device;
  // Empty if it is in service.
  std::string problem;
};

struct DevicesOptions {
  // "cuda:N" is the Nth.
  std::vector<GpuAccess> gpus = {};
  std::string why_no_gpu = {};
  // Called on a thread of its own, while nobody has a claim on that GPU.
  std::function<absl::Status(const GpuAccess&, const std::stop_token&)> probe = {};
  Seconds probe_interval{10};
};

// Safe to use from several threads.
class Devices {
  struct Gpu;

 public:
  // Each process on a GPU has a context that takes some of its memory, so there are few.
  static constexpr int kClaimsPerGpu = 4;

  // The right to have a process on a device.
  class Claim {
   public:
    Claim(Devices& devices, Gpu* gpu) : devices_(devices), gpu_(gpu) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    // The CPU, or one particular GPU.
    DeviceId device() const;
    // Null on the CPU.
    const GpuAccess* gpu() const;

    // Calls `work` with a GPU to itself, first come first served. False if it was stopped first.
    bool Hold(const std::stop_token& stop, const std::function<void()>& work);
    // Whether another claim is in line behind this one's hold, or anyone waits to make a claim.
    bool KeepsOthersWaiting() const;
    // After a fault of the service: the GPU takes no new claim until it has passed a probe.
    void Suspect();

   private:
    Devices& devices_;
    Gpu* gpu_;
  };

  Devices(DevicesOptions options, HostEvents& events);

  // Why the host has no such device; empty if it has, in service or not.
  std::string WhyMissing(DeviceId device) const;
  std::vector<DeviceHealth> Health() const;

  GpuSet InService() const;
  // The numbers of all GPUs.
  std::vector<int> LeastBusyFirst() const;

  // "cuda" is GPU `preferred` while that is in service, and otherwise the least busy one that is.
  // UNAVAILABLE if there is none.
  absl::StatusOr<std::unique_ptr<Claim>> Take(DeviceId device, const std::stop_token& stop,
                                              std::optional<int> preferred = {});

 private:
  struct Gpu {
    DeviceId id;
    GpuAccess access;
    int claims = 0;
    // The calls of `Take` that wait for this GPU and no other.
    int takers = 0;
    // The first holds the GPU.
    std::deque<const Claim*> line = {};
    bool suspect = false;
    std::string problem = {};
    std::jthread prober = {};
  };

  void ProbeWhenSuspect(Gpu& gpu, const std::stop_token& stop);

  const DevicesOptions options_;
  HostEvents& events_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  // Apart from `changed_`, so that a case does not wake every prober.
  std::condition_variable_any probe_due_;
  std::deque<Gpu> gpus_;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_POOL_DEVICES_H_
