// An executor whose cases do as a test says, for the paths that real kernels cannot force.
#ifndef ASSAY_TESTS_DAEMON_JOBS_SCRIPTED_EXECUTOR_H_
#define ASSAY_TESTS_DAEMON_JOBS_SCRIPTED_EXECUTOR_H_

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>

#include "server/daemon/jobs/executor.h"

namespace assay::daemon {

inline void WaitForStop(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait(lock, stop, [] { return false; });
}

struct Script {
  static constexpr int64_t kBatchSize = 4;

  int64_t cases = 12;
  std::string name_prefix = "case";
  // It has something to compile, which goes on until it is stopped.
  bool compiles_forever = false;
  absl::Status prepare_error;
  // The case that runs until it is stopped.
  int64_t hangs_at = -1;
  // Given a result that passed.
  std::function<void(v1::CaseResult, ResultSink&)> emit =
      [](v1::CaseResult result, ResultSink& sink) { sink.Emit(std::move(result)); };
  std::atomic<int64_t> cases_run = 0;
  std::atomic<int> times_planned = 0;
};

class ScriptedWorkload final : public Workload {
 public:
  explicit ScriptedWorkload(Script& script) : script_(script) {}

  bool IsSlowToPrepare() const override { return script_.compiles_forever; }
  absl::Status Prepare(Preparation& preparation) override {
    ASSAY_RETURN_IF_ERROR(script_.prepare_error);
    if (!script_.compiles_forever || preparation.list_only) return absl::OkStatus();
    WaitForStop(preparation.stop);
    return Cancelled("stopped");
  }

  int64_t case_count() const override { return script_.cases; }
  int64_t batch_count() const override { return script_.cases / Script::kBatchSize; }
  Batch batch(int64_t index) const override {
    return {index, index * Script::kBatchSize, Script::kBatchSize};
  }

  v1::CaseResult Describe(int64_t index) const override {
    v1::CaseResult result;
    result.set_index(index);
    result.set_name(script_.name_prefix + std::to_string(index));
    return result;
  }

  void Run(int64_t index, ResultSink& sink, const std::stop_token& stop) override {
    const int64_t first = batch(index).first_case;
    for (int64_t i = first; i < first + Script::kBatchSize && !stop.stop_requested(); ++i) {
      if (!sink.Wants(i)) continue;
      if (i == script_.hangs_at) return WaitForStop(stop);
      ++script_.cases_run;
      v1::CaseResult result = Describe(i);
      result.set_verdict(v1::VERDICT_PASSED);
      script_.emit(std::move(result), sink);
    }
  }

 private:
  Script& script_;
};

class ScriptedExecutor final : public Executor {
 public:
  explicit ScriptedExecutor(Script& script) : script_(script) {}

  v1::Host DescribeHost() const override { return {}; }
  GpuSet GpusInService() const override { return {}; }
  std::vector<v1::Detector> TryDetectors(const std::stop_token& /*stop*/) override { return {}; }
  absl::StatusOr<std::unique_ptr<Workload>> Plan(const std::string& /*owner*/,
                                                 const v1::JobSpec& /*spec*/,
                                                 Files& /*files*/) override {
    ++script_.times_planned;
    return std::make_unique<ScriptedWorkload>(script_);
  }
  void ExpireKernels(std::chrono::seconds /*max_age*/, int64_t /*max_bytes*/) override {}

 private:
  Script& script_;
};

}  // namespace assay::daemon

#endif  // ASSAY_TESTS_DAEMON_JOBS_SCRIPTED_EXECUTOR_H_
