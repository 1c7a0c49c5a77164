// The host's ability to run tests: its devices, compilers, sandbox and runners.
#ifndef ASSAY_SERVER_DAEMON_PROCESS_EXECUTOR_H_
#define ASSAY_SERVER_DAEMON_PROCESS_EXECUTOR_H_

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "assay/v1/job.pb.h"
#include "base/status.h"
#include "server/daemon/process/pool/events.h"
#include "server/daemon/process/spawn/process_limits.h"
#include "server/harness/work/files.h"
#include "server/harness/work/limits.h"
#include "server/harness/work/workload.h"

namespace assay::daemon {

struct ExecutorOptions {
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
  harness::Limits limits;
  ProcessLimits process_limits;
};

struct PreparedJob {
  std::unique_ptr<harness::Workload> workload;
  std::vector<std::string> notes;
  int kernels_compiled = 0;
  int kernels_cached = 0;
};

// Safe to use from several threads. `spec` and `files` must outlive a workload made from them.
class Executor {
 public:
  virtual ~Executor() = default;

  // The environment, the devices' health at this moment, and the state of the sandbox.
  virtual v1::Host DescribeHost() const = 0;
  virtual harness::GpuSet GpusInService() const = 0;
  // Tries those that the host has not tried yet. Empty on a host with no GPU.
  virtual std::vector<v1::Detector> TryDetectors(const std::stop_token& stop) = 0;

  // Quick, and starts no process. Its errors are those of `SubmitJob`. Says whether the job has
  // anything slow to prepare: code to compile, a program to list, or a detector to try.
  virtual absl::StatusOr<bool> Validate(const v1::JobSpec& spec, harness::Files& files) = 0;

  // Compiles kernels, unless `list_only`, and lists the tests of programs. INVALID_ARGUMENT,
  // FAILED_PRECONDITION and RESOURCE_EXHAUSTED are the caller's fault, and carry any diagnostics.
  virtual absl::StatusOr<PreparedJob> Prepare(const std::string& owner, const v1::JobSpec& spec,
                                              harness::Files& files, bool list_only,
                                              const std::stop_token& stop) = 0;

  // Removes compiled kernels that no job uses: those unused for `max_age`, then the least recently
  // used until they fit in `max_bytes`.
  virtual void ExpireKernels(std::chrono::seconds max_age, int64_t max_bytes) = 0;
};

// `events` must outlive the executor, and the executor its workloads.
absl::StatusOr<std::unique_ptr<Executor>> MakeExecutor(ExecutorOptions options,
                                                       ExecutorEvents& events);

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_PROCESS_EXECUTOR_H_
