#include "server/daemon/execution/job_workload.h"

#include <algorithm>

namespace assay::daemon {
namespace {

class RenumberingSink final : public ResultSink {
 public:
  RenumberingSink(ResultSink& sink, int64_t first_case) : sink_(sink), first_case_(first_case) {}

  bool Wants(int64_t case_index) const override { return sink_.Wants(first_case_ + case_index); }
  void Emit(v1::CaseResult result) override {
    result.set_index(first_case_ + result.index());
    sink_.Emit(std::move(result));
  }
  void SetMeasuring(bool measuring) override { sink_.SetMeasuring(measuring); }
  bool ShouldYield() override { return sink_.ShouldYield(); }
  std::optional<int> gpu() const override { return sink_.gpu(); }

 private:
  ResultSink& sink_;
  const int64_t first_case_;
};

class JobWorkload final : public Workload {
 public:
  explicit JobWorkload(std::vector<std::unique_ptr<Workload>> parts) {
    for (std::unique_ptr<Workload>& part : parts) parts_.push_back({std::move(part)});
  }

  bool IsSlowToPrepare() const override {
    return std::ranges::any_of(parts_, &Workload::IsSlowToPrepare, &Part::workload);
  }
  bool RunsCodeToList() const override {
    return std::ranges::any_of(parts_, &Workload::RunsCodeToList, &Part::workload);
  }

  absl::Status Prepare(Preparation& preparation) override {
    case_count_ = batch_count_ = 0;
    for (Part& part : parts_) {
      preparation.other_cases = case_count_;
      ASSAY_RETURN_IF_ERROR(part.workload->Prepare(preparation));
      part.first_case = std::exchange(case_count_, case_count_ + part.workload->case_count());
      part.first_batch = std::exchange(batch_count_, batch_count_ + part.workload->batch_count());
    }
    return absl::OkStatus();
  }

  int64_t case_count() const override { return case_count_; }
  int64_t batch_count() const override { return batch_count_; }

  Batch batch(int64_t index) const override {
    const Part& part = PartWith(index, &Part::first_batch);
    Batch batch = part.workload->batch(index - part.first_batch);
    batch.index = index;
    batch.first_case += part.first_case;
    return batch;
  }

  v1::CaseResult Describe(int64_t case_index) const override {
    const Part& part = PartWith(case_index, &Part::first_case);
    v1::CaseResult result = part.workload->Describe(case_index - part.first_case);
    result.set_index(case_index);
    return result;
  }

  void Run(int64_t batch_index, ResultSink& sink, const std::stop_token& stop) override {
    const Part& part = PartWith(batch_index, &Part::first_batch);
    RenumberingSink renumbering(sink, part.first_case);
    part.workload->Run(batch_index - part.first_batch, renumbering, stop);
  }

 private:
  struct Part {
    std::unique_ptr<Workload> workload;
    int64_t first_case = 0;
    int64_t first_batch = 0;
  };

  const Part& PartWith(int64_t index, int64_t Part::* first) const {
    return *std::prev(std::ranges::upper_bound(parts_, index, {}, first));
  }

  std::vector<Part> parts_;
  int64_t case_count_ = 0;
  int64_t batch_count_ = 0;
};

}  // namespace

std::unique_ptr<Workload> JoinWorkloads(std::vector<std::unique_ptr<Workload>> parts) {
  return std::make_unique<JobWorkload>(std::move(parts));
}

}  // namespace assay::daemon
