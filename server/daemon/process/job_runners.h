// One job's kernel libraries, and its way to the pool.
#ifndef ASSAY_SERVER_DAEMON_PROCESS_JOB_RUNNERS_H_
#define ASSAY_SERVER_DAEMON_PROCESS_JOB_RUNNERS_H_

#include <map>
#include <string>
#include <vector>

#include "server/daemon/process/compile/compiler.h"
#include "server/daemon/process/executor.h"
#include "server/daemon/process/pool/pool.h"
#include "server/daemon/process/uploads.h"

namespace assay::daemon {

// Where the built-in kernels for "cpu" or "cuda" are.
std::filesystem::path BuiltInLibrary(const std::filesystem::path& prefix, std::string_view device);

class JobRunners : public harness::Runners {
 public:
  JobRunners(std::string owner, const v1::JobSpec& spec, const std::filesystem::path& prefix,
             Pool& pool, Compiler& compiler);

  // Compiles the job's kernels and checks their exports, with the errors of `Executor::Prepare`.
  // Adds the notes and the counts to `job`. Call it before any lease.
  absl::Status Build(harness::Files& files, PreparedJob& job, const std::stop_token& stop);
  // After `Build`, and before any lease.
  void UseDetectors(harness::DetectorSet detectors);

  std::string WhyMissing(std::string_view device) const override;
  const harness::DetectorSet& detectors() const override { return detectors_; }
  absl::StatusOr<std::unique_ptr<harness::Runner>> Lease(const harness::RunnerRequest& request,
                                                         const std::stop_token& stop) override;

 private:
  Library Describe(std::filesystem::path path, bool uploaded) const;
  Library DescribeUpload(std::filesystem::path path, const KernelUse& use) const;
  absl::StatusOr<CachedKernel> Obtain(const KernelUse& use, harness::Files& files,
                                      const std::stop_token& stop);
  // Whether it is compiled for a sanitizer.
  bool IsSanitized(const KernelUse& use) const;
  std::vector<std::string> SanitizerNotes() const;

  const std::string owner_;
  const v1::JobSpec& spec_;
  Pool& pool_;
  Compiler& compiler_;
  const Library built_in_cpu_;
  const Library built_in_cuda_;
  // Those that will run.
  std::vector<KernelUse> uses_;
  // Why the job's CUDA sources cannot be compiled here; empty if they can.
  std::string why_uncompiled_;
  harness::DetectorSet detectors_;
  std::map<const v1::KernelCode*, Library> libraries_;
  std::map<std::pair<const v1::KernelCode*, harness::Detector>, Library> under_tools_;
  std::vector<Fd> pins_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_PROCESS_JOB_RUNNERS_H_
