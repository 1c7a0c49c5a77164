#include "server/daemon/execution/host_executor.h"

#include "server/daemon/execution/job_workload.h"
#include "server/host/job_runners.h"
#include "server/kernel_tests/detector_trial.h"
#include "server/kernel_tests/kernel_workload.h"
#include "server/program_tests/gtest/gtest_adapter.h"
#include "server/program_tests/program_workload.h"
#include "server/program_tests/pytest/pytest_adapter.h"
#include "server/workload/spec_check.h"

namespace assay::daemon {
namespace {

absl::StatusOr<std::unique_ptr<Workload>> KernelTests(const JobContext& job, host::Host& host) {
  auto runners = std::make_unique<host::JobRunners>(job, host);
  const absl::Status uploads = runners->Validate();
  ASSAY_ASSIGN_OR_RETURN(auto workload, kernel_tests::PlanKernelTests(job, std::move(runners)));
  // An error in the uploads is reported second, because it may only follow from a mistake in a
  // test.
  ASSAY_RETURN_IF_ERROR(uploads);
  return workload;
}

absl::StatusOr<std::unique_ptr<Workload>> GoogleTests(const JobContext& job, host::Host& host) {
  return program_tests::PlanProgramTests(job, program_tests::GoogleTestAdapter(), host);
}

absl::StatusOr<std::unique_ptr<Workload>> PytestTests(const JobContext& job, host::Host& host) {
  return program_tests::PlanProgramTests(job, program_tests::PytestAdapter(), host);
}

// Each kind picks its own tests out of a job. Cases are numbered in this order, and stored jobs
// rely on those numbers, so a new kind goes last.
constexpr std::array kKindsOfTest = {KernelTests, GoogleTests, PytestTests};

class HostExecutor final : public Executor {
 public:
  HostExecutor(std::unique_ptr<host::Host> host, const Limits& limits)
      : host_(std::move(host)), limits_(limits) {}

  v1::Host DescribeHost() const override { return host_->Describe(); }
  GpuSet GpusInService() const override { return host_->pool().devices().InService(); }
  std::vector<v1::Detector> TryDetectors(const std::stop_token& stop) override {
    return host_->DescribeDetectors(stop);
  }

  absl::StatusOr<std::unique_ptr<Workload>> Plan(const std::string& owner, const v1::JobSpec& spec,
                                                 Files& files) override {
    ASSAY_RETURN_IF_ERROR(CheckSpec(spec));
    std::vector<std::unique_ptr<Workload>> parts;
    for (const auto plan : kKindsOfTest) {
      ASSAY_ASSIGN_OR_RETURN(parts.emplace_back(), plan({owner, spec, files, limits_}, *host_));
    }
    return JoinWorkloads(std::move(parts));
  }

  void ExpireKernels(std::chrono::seconds max_age, int64_t max_bytes) override {
    host_->fork_servers().EndIdle();
    host_->compiler().cache().Expire(max_age, max_bytes);
  }

 private:
  const std::unique_ptr<host::Host> host_;
  const Limits limits_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executor>> MakeExecutor(host::HostOptions options,
                                                       const Limits& limits,
                                                       host::HostEvents& events) {
  ASSAY_ASSIGN_OR_RETURN(auto host,
                         host::Host::Open(std::move(options), kernel_tests::TryDetector, events));
  return std::make_unique<HostExecutor>(std::move(host), limits);
}

}  // namespace assay::daemon
