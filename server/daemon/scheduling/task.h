// What a scheduler runs: a row of steps, any number of which may run at once.
#ifndef ASSAY_SERVER_DAEMON_SCHEDULING_TASK_H_
#define ASSAY_SERVER_DAEMON_SCHEDULING_TASK_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "server/harness/work/gpu_need.h"

namespace assay::daemon {

using harness::GpuNeed;
using harness::GpuSet;

// The memory that all running steps may take.
struct Budget {
  int64_t host_bytes = 0;
  // For each GPU.
  std::vector<int64_t> gpu_bytes = {};
};

struct Step {
  int64_t index = 0;
  int64_t host_bytes = 0;
  GpuNeed gpu = {};
  // Nothing else may run beside it.
  bool exclusive = false;
};

class Task {
 public:
  virtual ~Task() = default;

  // Moves on to the next step, if there is one. Called under the scheduler's lock, so it must be
  // quick and must not call the scheduler.
  virtual std::optional<Step> NextStep() = 0;
  // `gpu` is the one that was chosen for a step that needs any. False if the step gave way before
  // its end, and needs another turn.
  virtual bool RunStep(int64_t index, std::optional<int> gpu) = 0;
  // Called once, when no step is running and none will: all have run, or it was withdrawn.
  virtual void Finish() = 0;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_SCHEDULING_TASK_H_
