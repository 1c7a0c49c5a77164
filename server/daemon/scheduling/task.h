// What a scheduler runs: a row of batches, any number of which may run at once.
#ifndef ASSAY_SERVER_DAEMON_SCHEDULING_TASK_H_
#define ASSAY_SERVER_DAEMON_SCHEDULING_TASK_H_

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "server/workload/batch.h"

namespace assay::daemon {

// What all running batches may take.
struct Budget {
  int64_t host_bytes = 0;
  // For each GPU.
  std::vector<int64_t> gpu_bytes = {};
  // Each has a worker, which would wait behind a kernel that hangs on that GPU.
  int batches_per_gpu = std::numeric_limits<int>::max();
};

class Task {
 public:
  virtual ~Task() = default;

  // Moves on to the next batch, if there is one. Called under the scheduler's lock, so it must be
  // quick and must not call the scheduler.
  virtual std::optional<Batch> NextBatch() = 0;
  // `gpu` is the one that was chosen for a batch that needs any. False if the batch gave way before
  // its end, and needs another turn.
  virtual bool RunBatch(const Batch& batch, std::optional<int> gpu) = 0;
  // For a task whose batch has the host to itself: whether it is measuring now. Called under the
  // scheduler's lock.
  virtual bool NeedsQuiet() const { return true; }

  // Called once, when no batch is running and none will: all have run, or it was withdrawn.
  virtual void Finish() = 0;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_SCHEDULING_TASK_H_
