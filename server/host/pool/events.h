// What the host tells the daemon's metrics.
#ifndef ASSAY_SERVER_HOST_POOL_EVENTS_H_
#define ASSAY_SERVER_HOST_POOL_EVENTS_H_

#include <chrono>
#include <string_view>

#include "base/clock.h"
#include "proto/device_id.h"

namespace assay::host {

// Called from any thread. `device` is the CPU or one particular GPU, and `cause` one of a few
// words.
class HostEvents {
 public:
  virtual ~HostEvents() = default;

  virtual void DeviceBusy(DeviceId device, Seconds time) = 0;
  virtual void RunnerReplaced(DeviceId device, std::string_view cause) = 0;
  virtual void KernelBuilt(bool from_cache) = 0;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_POOL_EVENTS_H_
