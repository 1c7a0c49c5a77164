#include "server/harness/kernel_workload.h"

#include <algorithm>

#include "base/busy_core.h"
#include "proto/names.h"
#include "server/harness/judge/dump.h"
#include "server/harness/plan/footprint.h"
#include "server/harness/plan/from_proto.h"
#include "server/harness/plan/job_plan.h"
#include "server/harness/verdict.h"

namespace assay::harness {
namespace {

class KernelWorkload final : public Workload {
 public:
  KernelWorkload(JobPlan plan, const Limits& limits, const v1::RunOptions& options, Files& files,
                 Runners& runners)
      : plan_(std::move(plan)),
        limits_(limits),
        options_(options),
        files_(files),
        runners_(runners),
        histories_(plan_.test_count()) {}

  int64_t case_count() const override { return plan_.case_count(); }
  int64_t batch_count() const override { return plan_.group_count(); }

  Batch batch(int64_t index) const override {
    const Group group = plan_.group(index);
    const Footprint footprint = FootprintOf(group.test, *group.problem, options_);
    Batch batch = {.first_case = group.first_case,
                   .case_count = std::ssize(group.cases),
                   .host_bytes = static_cast<int64_t>(footprint.host_bytes)};
    for (const Setting& setting : group.cases) {
      const std::string& device = setting.device->parts.back();
      if (device == "cpu") {
        batch.exclusive = options_.has_bench();
      } else if (runners_.WhyMissing(device).empty()) {
        batch.gpu.Add(device);
      }
    }
    if (batch.gpu.empty()) return batch;
    batch.host_bytes += static_cast<int64_t>(RaceHuntOf(*group.problem).host_bytes);
    batch.gpu.bytes = static_cast<int64_t>(footprint.device_bytes) + 1;
    // Each tool of the sanitizer has a runner, and a GPU keeps only enough warm for one batch.
    batch.gpu.exclusive = options_.has_bench() || options_.sanitize();
    return batch;
  }

  v1::CaseResult Describe(int64_t case_index) const override {
    return Describe(plan_.group(plan_.GroupOfCase(case_index)), case_index);
  }

  void Run(int64_t batch_index, ResultSink& sink, const std::stop_token& stop) override {
    const BusyCore busy;
    const Group group = plan_.group(batch_index);
    const Session session = {limits_, options_, files_, runners_, stop, sink.gpu()};
    const bool reused =
        options_.has_bench() || (group.cases.size() > 1 && CountRunnable(group) > 1);
    Trial trial(session, group.test, *group.problem, group.DataSeed(options_.seed()), reused);
    for (int64_t i = 0; i < std::ssize(group.cases) && !stop.stop_requested(); ++i) {
      if (!sink.Wants(group.first_case + i)) continue;
      v1::CaseResult result = Describe(group, group.first_case + i);
      if (ReachVerdict(trial, group.cases[i], histories_[group.test_index], result)) {
        sink.Emit(std::move(result));
      }
    }
  }

 private:
  int64_t CountRunnable(const Group& group) const {
    return std::ranges::count_if(group.cases, [&](const Setting& setting) {
      return runners_.WhyMissing(setting.device->parts.back()).empty();
    });
  }

  v1::CaseResult Describe(const Group& group, int64_t case_index) const {
    const Setting& setting = group.cases[case_index - group.first_case];
    const Problem& problem = *group.problem;
    v1::CaseResult result;
    result.set_index(case_index);
    result.set_name(group.CaseName(setting));
    result.set_suite(group.test.suite.name());
    result.set_test(group.test.test.name());
    result.set_op(problem.op != nullptr ? problem.op->name : group.test.context.test.op());
    result.set_dtype(ToProto(problem.call.dtype));
    result.set_device(setting.device->name);
    result.set_mode(setting.mode);
    result.set_layout(setting.layout);
    result.set_variant(group.Variant(setting));
    for (const TensorSpec& input : problem.inputs)
      SetTensorInfo(input.name, input.type, *result.add_inputs());
    for (size_t i = 0; i < problem.outputs.size(); ++i) {
      SetTensorInfo(problem.outputs[i].name, problem.call.outputs[i], *result.add_outputs());
    }
    for (const auto& [name, value] : problem.call.attrs)
      result.add_attrs(name + "=" + AttrText(problem.op, name, value));
    result.set_replay(ReplayCommand(group.test.suite, options_, result.name(), group.repetition));
    return result;
  }

  const JobPlan plan_;
  const Limits& limits_;
  const v1::RunOptions& options_;
  Files& files_;
  Runners& runners_;
  std::vector<TestHistory> histories_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Workload>> MakeKernelWorkload(const Limits& limits,
                                                             const v1::JobSpec& spec, Files& files,
                                                             Runners& runners) {
  ASSAY_ASSIGN_OR_RETURN(JobPlan plan, JobPlan::Make(limits, spec, files));
  return std::make_unique<KernelWorkload>(std::move(plan), limits, spec.options(), files, runners);
}

}  // namespace assay::harness
