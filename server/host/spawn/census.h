// Counts the processes that stem from one child, and what they use.
#ifndef ASSAY_SERVER_HOST_SPAWN_CENSUS_H_
#define ASSAY_SERVER_HOST_SPAWN_CENSUS_H_

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "base/fd.h"

namespace assay::host {

struct Usage {
  int64_t tasks = 0;
  int64_t private_bytes = 0;
  int64_t shared_bytes = 0;
};

// In a sandbox it reads the sandbox's own /proc, from which no process can hide. Elsewhere it goes
// by the child's session.
class Census {
 public:
  // In a sandbox, it also has Linux refuse tasks past `hard_task_limit`.
  Census(pid_t leader, bool sandboxed, int64_t hard_task_limit);

  // Takes about a microsecond if no process or thread has been created on the host since the last
  // call.
  int64_t CountProcesses();
  Usage Measure();
  // Whether any thread is running or waiting for a core.
  bool IsBusy();

 private:
  // The processes' ids, as `proc()` numbers them.
  std::vector<pid_t> Members();
  int proc() const { return sandbox_proc_ ? sandbox_proc_.get() : host_proc_.get(); }

  pid_t leader_;
  bool sandboxed_;
  int64_t hard_task_limit_;
  Fd host_proc_;
  Fd sandbox_proc_;
  Fd load_average_;
  int64_t newest_pid_ = 0;
  int64_t processes_ = 0;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_SPAWN_CENSUS_H_
