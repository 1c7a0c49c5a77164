// What a batch asks of the host's GPUs.
#ifndef ASSAY_SERVER_HARNESS_WORK_GPU_NEED_H_
#define ASSAY_SERVER_HARNESS_WORK_GPU_NEED_H_

#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>

namespace assay::harness {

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
  void Add(std::string_view device) {
    constexpr std::string_view kNumbered = "cuda:";
    any = any || device == "cuda";
    if (device.starts_with(kNumbered))
      named.set(std::stoi(std::string(device.substr(kNumbered.size()))));
  }
};

}  // namespace assay::harness

#endif  // ASSAY_SERVER_HARNESS_WORK_GPU_NEED_H_
