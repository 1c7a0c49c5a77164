// What jobs need of the machine that runs them.
#ifndef ASSAY_SERVER_DAEMON_JOBS_EXECUTOR_H_
#define ASSAY_SERVER_DAEMON_JOBS_EXECUTOR_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <vector>

#include "assay/v1/host.pb.h"
#include "base/status.h"
#include "server/workload/workload.h"

namespace assay::daemon {

// Safe to use from several threads. It must outlive its workloads.
class Executor {
 public:
  virtual ~Executor() = default;

  // The environment, the devices' health at this moment, and the state of the sandbox.
  virtual v1::Host DescribeHost() const = 0;
  virtual GpuSet GpusInService() const = 0;
  // Tries the detectors that the host has not tried yet, and describes them all. The list is empty
  // on a host with no GPU.
  virtual std::vector<v1::Detector> TryDetectors(const std::stop_token& stop) = 0;

  // All of a job's tests, yet to be prepared. Its errors are those of `SubmitJob`. `spec` and
  // `files` must outlive the workload.
  virtual absl::StatusOr<std::unique_ptr<Workload>> Plan(const std::string& owner,
                                                         const v1::JobSpec& spec, Files& files) = 0;

  // Removes compiled kernels that no job uses: those unused for `max_age`, then the least recently
  // used until they fit in `max_bytes`.
  virtual void ExpireKernels(std::chrono::seconds max_age, int64_t max_bytes) = 0;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_JOBS_EXECUTOR_H_
