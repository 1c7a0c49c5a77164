// A kernel library, and how to start a runner for it.
#ifndef ASSAY_SERVER_DAEMON_PROCESS_POOL_LIBRARY_H_
#define ASSAY_SERVER_DAEMON_PROCESS_POOL_LIBRARY_H_

#include <filesystem>
#include <string>
#include <vector>

#include "server/daemon/process/spawn/child.h"

namespace assay::daemon {

struct Library {
  // Runners are shared only where this is equal. It covers the owner and every other member.
  std::string key = {};
  std::filesystem::path path = {};
  bool uploaded = false;
  // A sanitizer's report may appear in the output.
  bool sanitized = false;
  // A command that the runner runs under, such as compute-sanitizer.
  std::vector<std::string> wrapper = {};
  Variables env = {};
  // Its kernels are meant to fail, so the metrics do not count its runners as replaced.
  bool fails_on_purpose = false;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_PROCESS_POOL_LIBRARY_H_
