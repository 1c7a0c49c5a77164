// How to start a runner for one kernel library.
#ifndef ASSAY_SERVER_HOST_POOL_RUNNER_SETUP_H_
#define ASSAY_SERVER_HOST_POOL_RUNNER_SETUP_H_

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "server/host/spawn/child.h"
#include "server/host/spawn/spawner.h"
#include "server/workload/runners.h"

namespace assay::host {

// When a sanitizer's report on a request is sure to be in the runner's output.
enum class Sanitizer : uint8_t { kNone, kReportsBeforeReply, kReportsByExit };

// Starts a runner on a GPU, or on the CPU for null, with its socket and its arena.
using RunnerStarter = std::function<absl::StatusOr<std::unique_ptr<Process>>(
    const GpuAccess* gpu, std::vector<int> fds, const std::stop_token& stop)>;

struct RunnerSetup {
  // Runners are shared only where this is equal. It covers the owner and every other member.
  std::string key = {};
  std::filesystem::path path = {};
  bool uploaded = false;
  Sanitizer sanitizer = Sanitizer::kNone;
  // A command that the runner runs under, such as compute-sanitizer.
  std::vector<std::string> wrapper = {};
  Variables env = {};
  // If this is set, it starts the runners, and the members above but `key` are unused.
  RunnerStarter start = nullptr;
  // Puts what its runners say into the user's terms.
  std::function<void(Observation&)> reword = nullptr;
  // The least time that loading gets.
  Seconds load_time{10};
  // Its runners are not meant to last, so the metrics do not count them as replaced.
  bool ends_on_purpose = false;
  // As in `wire::Request`.
  int64_t most_kept_bytes = 0;
  // Set once a thread of its kernel has been seen to spin, so that the wait for that is paid once.
  std::shared_ptr<std::atomic<bool>> spins = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_POOL_RUNNER_SETUP_H_
