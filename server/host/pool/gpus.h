// Finds the host's GPUs and tries them. Only runners link CUDA, so both go through one.
#ifndef ASSAY_SERVER_HOST_POOL_GPUS_H_
#define ASSAY_SERVER_HOST_POOL_GPUS_H_

#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

#include "server/host/pool/runner_process.h"

namespace assay::host {

struct GpuInventory {
  wire::Hello found;
  // One for each GPU in `found`.
  std::vector<GpuAccess> access;
  std::string driver_version;
  // Set if there is no GPU.
  std::string why_none;
};

GpuInventory FindGpus(const std::filesystem::path& runner);

// Has a runner of the built-in kernels add two vectors, and checks the sums.
absl::Status RunProbe(RunnerProcess& runner, Arena& arena, const std::stop_token& stop);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_POOL_GPUS_H_
