// How to start a runner for one kernel library.
#ifndef ASSAY_SERVER_HOST_POOL_RUNNER_SETUP_H_
#define ASSAY_SERVER_HOST_POOL_RUNNER_SETUP_H_

#include <filesystem>
#include <string>
#include <vector>

#include "server/host/spawn/child.h"

namespace assay::host {

struct RunnerSetup {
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

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_POOL_RUNNER_SETUP_H_
