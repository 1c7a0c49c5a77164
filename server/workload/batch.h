// The unit of work: what the queue orders, budgets and hands to a worker.
#ifndef ASSAY_SERVER_WORKLOAD_BATCH_H_
#define ASSAY_SERVER_WORKLOAD_BATCH_H_

#include <bitset>
#include <cstdint>

#include "proto/device_id.h"

namespace assay {

// By N in "cuda:N". Eight cards of seven MIG instances fit.
inline constexpr int kMostGpus = 64;
using GpuSet = std::bitset<kMostGpus>;

struct GpuNeed {
  // On each GPU that it uses.
  int64_t bytes = 0;
  // It needs one GPU of the queue's choosing, and these.
  bool any = false;
  GpuSet named = {};
  // No other batch may use its GPUs meanwhile.
  bool exclusive = false;

  bool empty() const { return !any && named.none(); }

  // For a device that the host has.
  void Add(DeviceId device) {
    any = any || device == DeviceId::AnyGpu();
    if (device.number()) named.set(*device.number());
  }
};

// Consecutive cases that share work, such as inputs or a process, and so run on one thread.
struct Batch {
  // Among the batches of its workload.
  int64_t index = 0;
  int64_t first_case = 0;
  int64_t case_count = 0;
  // The most memory that it takes at one time.
  int64_t host_bytes = 0;
  GpuNeed gpu = {};
  // It takes timings on the CPU, so nothing else may run beside it.
  bool exclusive = false;
};

}  // namespace assay

#endif  // ASSAY_SERVER_WORKLOAD_BATCH_H_
