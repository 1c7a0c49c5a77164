// Where a host finds its parts, and how it confines uploaded code.
#ifndef ASSAY_SERVER_HOST_HOST_OPTIONS_H_
#define ASSAY_SERVER_HOST_HOST_OPTIONS_H_

#include <filesystem>
#include <string>
#include <vector>

#include "server/host/spawn/process_limits.h"

namespace assay::host {

struct NamedPython {
  std::string name;
  // Its program, or the folder that has that in bin/.
  std::string path;
};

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
  // The first is the default.
  std::vector<NamedPython> pythons = {};
  // A job may name any program instead. Only for a daemon that has its one caller's rights.
  bool takes_any_python = false;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_HOST_OPTIONS_H_
