#include "server/kernel_tests/kernel_workload.h"

#include <algorithm>

#include "base/activity.h"
#include "base/busy_core.h"
#include "proto/names.h"
#include "server/kernel_tests/inspect_python.h"
#include "server/kernel_tests/judge/dump.h"
#include "server/kernel_tests/plan/footprint.h"
#include "server/kernel_tests/plan/from_proto.h"
#include "server/kernel_tests/plan/job_plan.h"
#include "server/kernel_tests/plan/overlaps.h"
#include "server/kernel_tests/verdict.h"

namespace assay::kernel_tests {
namespace {

class KernelWorkload final : public Workload {
 public:
  KernelWorkload(JobPlan plan, const JobContext& job, std::unique_ptr<Runners> runners)
      : plan_(std::move(plan)),
        limits_(job.limits),
        spec_(job.spec),
        options_(job.spec.options()),
        files_(job.files),
        runners_(std::move(runners)),
        histories_(plan_.test_count()) {}

  bool IsSlowToPrepare() const override { return runners_->IsSlowToPrepare(); }
  bool RunsCodeToList() const override { return HasPython(plan_, options_); }

  absl::Status Prepare(Preparation& preparation) override {
    ASSAY_RETURN_IF_ERROR(runners_->Prepare(preparation));
    if (!RunsCodeToList()) return absl::OkStatus();
    // A function's signature decides which attributes are swept.
    ASSAY_ASSIGN_OR_RETURN(const auto facts,
                           InspectPython(plan_, options_, *runners_, preparation));
    ASSAY_ASSIGN_OR_RETURN(plan_, JobPlan::Make(limits_, spec_, files_, facts));
    return absl::OkStatus();
  }

  int64_t case_count() const override { return plan_.case_count(); }
  int64_t batch_count() const override { return plan_.batch_count(); }

  Batch batch(int64_t index) const override {
    const KernelBatch planned = plan_.batch(index);
    const Footprint footprint = FootprintOf(planned.test, *planned.problem, options_);
    Batch batch = {.index = index,
                   .first_case = planned.first_case,
                   .case_count = std::ssize(planned.cases),
                   .host_bytes = static_cast<int64_t>(footprint.host_bytes)};
    for (const Setting& setting : planned.cases) {
      const DeviceId device = setting.device->parts.back();
      if (device.is_cpu()) {
        batch.exclusive = options_.has_bench();
      } else if (IsHere(planned.test, device)) {
        batch.gpu.Add(device);
      }
    }
    if (batch.gpu.empty()) return batch;
    batch.host_bytes += static_cast<int64_t>(RaceHuntOf(*planned.problem).host_bytes);
    batch.gpu.bytes = static_cast<int64_t>(footprint.device_bytes) + 1;
    // Each tool of the sanitizer has a runner, and a GPU keeps only enough warm for one batch.
    batch.gpu.exclusive = options_.has_bench() || options_.sanitize();
    return batch;
  }

  v1::CaseResult Describe(int64_t case_index) const override {
    return Describe(plan_.batch(plan_.BatchOfCase(case_index)), case_index);
  }

  void Run(int64_t batch_index, ResultSink& sink, const std::stop_token& stop) override {
    const BusyCore busy;
    const KernelBatch batch = plan_.batch(batch_index);
    const JudgeContext judge = {
        limits_, options_, files_, *runners_, stop, sink.gpu(), [&](bool measuring) {
          sink.SetMeasuring(measuring);
        }};
    const bool reused =
        options_.has_bench() || (batch.cases.size() > 1 && CountRunnable(batch) > 1);
    Trial trial(judge, batch.test, *batch.problem, batch.DataSeed(options_.seed()), reused);
    for (int64_t i = 0; i < std::ssize(batch.cases) && !stop.stop_requested(); ++i) {
      if (!sink.Wants(batch.first_case + i)) continue;
      v1::CaseResult result = Describe(batch, batch.first_case + i);
      Activity::Begin(result.name());
      const Setting& setting = batch.cases[i];
      const auto run = [&](Trial& with) {
        if (ReachVerdict(with, setting, histories_[batch.test_index], result))
          sink.Emit(std::move(result));
      };
      if (!Overlaps(setting.layout)) {
        run(trial);
        continue;
      }
      const Problem overlapped = *WithOverlaps(*batch.problem, setting.layout, setting.mode);
      Trial own(judge, batch.test, overlapped, trial.seed(), options_.has_bench());
      run(own);
    }
  }

 private:
  bool IsHere(const TestPlan& test, DeviceId device) const {
    return runners_->WhyMissing(device, test.CodeFor(device)).empty();
  }

  int64_t CountRunnable(const KernelBatch& batch) const {
    return std::ranges::count_if(batch.cases, [&](const Setting& setting) {
      return IsHere(batch.test, setting.device->parts.back());
    });
  }

  v1::CaseResult Describe(const KernelBatch& batch, int64_t case_index) const {
    const Setting& setting = batch.cases[case_index - batch.first_case];
    const Problem& problem = *batch.problem;
    v1::CaseResult result;
    result.set_index(case_index);
    result.set_name(batch.CaseName(setting));
    result.set_suite(batch.test.suite.name());
    result.set_test(batch.test.test.name());
    result.set_op(problem.op != nullptr ? problem.op->name : batch.test.context.test.op());
    result.set_dtype(ToProto(problem.call.dtype));
    result.set_device(setting.device->name);
    result.set_mode(setting.mode);
    result.set_layout(setting.layout);
    result.set_variant(batch.Variant(setting));
    DescribeCall(problem, result);
    result.set_replay(
        ReplayCommand(batch.test.suite, options_, result.name(), batch.repetition, problem.draw));
    return result;
  }

  JobPlan plan_;
  const Limits limits_;
  const v1::JobSpec& spec_;
  const v1::RunOptions& options_;
  Files& files_;
  const std::unique_ptr<Runners> runners_;
  std::vector<TestHistory> histories_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Workload>> PlanKernelTests(const JobContext& job,
                                                          std::unique_ptr<Runners> runners) {
  ASSAY_ASSIGN_OR_RETURN(JobPlan plan, JobPlan::Make(job.limits, job.spec, job.files));
  return std::make_unique<KernelWorkload>(std::move(plan), job, std::move(runners));
}

}  // namespace assay::kernel_tests
