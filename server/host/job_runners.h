// One job's kernel libraries, and its way to the pool.
#ifndef ASSAY_SERVER_HOST_JOB_RUNNERS_H_
#define ASSAY_SERVER_HOST_JOB_RUNNERS_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/host/host.h"
#include "server/host/kernel_uses.h"
#include "server/host/python/job_python.h"

namespace assay::host {

class JobRunners : public Runners {
 public:
  JobRunners(JobContext job, Host& host);

  // The checks on the job's uploaded kernels that need no compiler, with the errors of `SubmitJob`.
  absl::Status Validate() const;

  bool IsSlowToPrepare() const override;
  // Compiles the job's kernels, checks their exports, and settles which detectors it gets.
  absl::Status Prepare(Preparation& preparation) override;

  std::string WhyMissing(DeviceId device, const v1::KernelCode* code) const override;
  std::string_view WhyNotBuilt(const v1::KernelCode* code) const override;
  const DetectorSet& detectors() const override { return detectors_; }
  absl::StatusOr<std::unique_ptr<Runner>> Lease(const LeaseRequest& request,
                                                const std::stop_token& stop) override;

 private:
  DetectorSet WantedDetectors() const;
  void UseDetectors(DetectorSet detectors);
  absl::Status Build(Preparation& preparation);
  // Whether the error fails only the tests of that kernel, and not the job.
  bool GoesOnAfter(const absl::Status& status) const;
  absl::Status PreparePython(Preparation& preparation);
  absl::StatusOr<CachedKernel> Obtain(const KernelUse& use, const std::stop_token& stop);
  RunnerSetup Describe(std::filesystem::path path, bool uploaded) const;
  RunnerSetup DescribeUpload(std::filesystem::path path, const KernelUse& use) const;
  // Whether it is compiled for a sanitizer.
  bool IsSanitized(const KernelUse& use) const;
  std::vector<std::string> SanitizerNotes() const;

  const JobContext job_;
  Host& host_;
  Compiler& compiler_ = host_.compiler();
  const RunnerSetup built_in_cpu_;
  const RunnerSetup built_in_cuda_;
  // Those that will run, and are not Python.
  std::vector<KernelUse> uses_;
  // Why the job's CUDA sources cannot be compiled here; empty if they can.
  std::string why_uncompiled_;
  DetectorSet detectors_;
  std::map<const v1::KernelCode*, RunnerSetup> setups_;
  std::map<std::pair<const v1::KernelCode*, Detector>, RunnerSetup> under_tools_;
  std::map<const v1::KernelCode*, absl::Status> not_built_;
  std::vector<Fd> pins_;
  std::vector<KernelUse> python_uses_;
  std::optional<JobPython> python_;
  std::map<const v1::KernelCode*, RunnerSetup> python_setups_;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_JOB_RUNNERS_H_
