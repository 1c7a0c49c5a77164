// Where a host finds its parts, and how it confines uploaded code.
#ifndef ASSAY_SERVER_HOST_HOST_OPTIONS_H_
#define ASSAY_SERVER_HOST_HOST_OPTIONS_H_

#include <filesystem>
#include <vector>

#include "server/host/spawn/process_limits.h"

namespace assay::host {

struct HostOptions {
  // Holds bin/assay-runner, lib/assay/ and include/.
  std::filesystem::path prefix;
  // For compiled kernels. Several daemons may share it.
  std::filesystem::path cache_dir;
  // For this daemon alone, which empties it when it starts.
  std::filesystem::path scratch_dir;
  // True: uploaded code runs in the sandbox, or is refused if that cannot start.
  bool sandbox = true;
  // Files and folders that the sandbox must cover even if they lie under /usr: state and keys.
  std::vector<std::filesystem::path> hidden_paths;
  // How many batches may run at once.
  int workers = 1;
  int compilers = 1;
  ProcessLimits process_limits;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_HOST_OPTIONS_H_
