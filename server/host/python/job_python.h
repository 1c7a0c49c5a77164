// The Python code of one job, laid out for its runners.
#ifndef ASSAY_SERVER_HOST_PYTHON_JOB_PYTHON_H_
#define ASSAY_SERVER_HOST_PYTHON_JOB_PYTHON_H_

#include <map>
#include <memory>
#include <string>

#include "server/host/pool/pool.h"
#include "server/host/python/fork_servers.h"
#include "server/host/spawn/scratch.h"
#include "server/workload/workload.h"

namespace assay::host {

class JobPython {
 public:
  JobPython(const JobContext& job, std::shared_ptr<const PythonEnvironment> environment,
            ForkServers& servers, Pool& pool, const ProcessLimits& limits)
      : job_(job),
        environment_(std::move(environment)),
        servers_(servers),
        pool_(pool),
        limits_(limits) {}
  JobPython(const JobPython&) = delete;
  JobPython& operator=(const JobPython&) = delete;
  // Ends the job's runners, whose files go too.
  ~JobPython();

  // Code that is a judge never shares a runner with code that is not.
  absl::StatusOr<RunnerSetup> Add(const v1::KernelCode& code, bool is_judge);
  // Why the code's framework cannot use a GPU; empty if it can.
  std::string WhyNoCuda(const v1::KernelCode& code) const;

 private:
  struct Tree {
    std::unique_ptr<ScratchFolder> folder;
    RunnerSetup setup;
  };

  absl::StatusOr<Tree> Plant(const v1::KernelCode& code) const;

  const JobContext& job_;
  const std::shared_ptr<const PythonEnvironment> environment_;
  ForkServers& servers_;
  Pool& pool_;
  const ProcessLimits& limits_;
  // By the code without its entry, and by whether it is a judge.
  std::map<std::pair<std::string, bool>, Tree> trees_;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_PYTHON_JOB_PYTHON_H_
