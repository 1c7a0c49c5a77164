// What uploaded code may use. A refusal or a failure names the member.
#ifndef ASSAY_SERVER_HOST_SPAWN_PROCESS_LIMITS_H_
#define ASSAY_SERVER_HOST_SPAWN_PROCESS_LIMITS_H_

#include <cstdint>

namespace assay::host {

struct ProcessLimits {
  // The arena does not count against this.
  int64_t max_process_memory_bytes = int64_t{8} << 30;
  // Processes and threads.
  int64_t max_tasks = 1024;
  // What is kept of a case's output.
  int64_t max_output_bytes = 16 << 10;
  int64_t max_compile_seconds = 600;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_SPAWN_PROCESS_LIMITS_H_
