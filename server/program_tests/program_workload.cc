#include "server/program_tests/program_workload.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>

#include "base/text.h"
#include "proto/verdicts.h"
#include "server/program_tests/batch_run.h"
#include "server/program_tests/batching.h"
#include "server/workload/selection.h"
#include "server/workload/upload_check.h"

namespace assay::program_tests {
namespace {

// Spawning a process costs milliseconds, or about a second on a GPU.
constexpr size_t kTestsPerProcess = 250;
constexpr int kProcessesPerProgram = 8;

struct ListedProgram {
  const v1::Suite& suite;
  const v1::Test& test;
  DeviceId device;
  std::unique_ptr<Program> program = {};
  std::vector<std::string> names = {};
  std::unique_ptr<std::atomic<int64_t>> failures = std::make_unique<std::atomic<int64_t>>();

  int64_t FailuresLeft() const {
    const int64_t most = program->Traits().most_failures;
    return most > 0 ? most - *failures : INT64_MAX;
  }

  std::string CaseName(const std::string& listed, int repetition = 1) const {
    return fmt::format("{}/{}/{}{}", suite.name(), test.name(), Printable(listed),
                       repetition > 1 ? fmt::format("/repeat={}", repetition) : "");
  }
};

// Tests that share a process.
struct ProgramBatch {
  const ListedProgram* source;
  int repetition;
  std::vector<std::string> tests;
  int64_t first_case = 0;
  BatchProgress progress = {};
};

// A program runs on only one device, because its cases' names do not include the device. A GPU is
// preferred. Returns nothing if the options rule out every device.
std::optional<DeviceId> DeviceFor(const v1::Test& test, const Selection& selection) {
  std::vector<DeviceId> candidates = DevicesIn(test.devices());
  if (candidates.empty()) candidates = {DeviceId::AnyGpu(), DeviceId::Cpu()};
  std::ranges::stable_partition(candidates, &DeviceId::is_gpu);
  for (const DeviceId candidate : candidates) {
    if (const auto devices = selection.Devices(candidate); !devices.empty()) return devices[0];
  }
  return std::nullopt;
}

class ProgramWorkload : public Workload {
 public:
  ProgramWorkload(JobContext job, const Adapter& adapter, host::Host& host)
      : job_(std::move(job)), adapter_(adapter), host_(host) {}

  absl::Status Plan() {
    bool any = false;
    for (const v1::Suite& suite : job_.spec.suites()) {
      for (const v1::Test& test : suite.tests()) {
        if (test.kind_case() != adapter_.kind) continue;
        any = true;
        ASSAY_RETURN_IF_ERROR(
            WithContext(adapter_.validate(test, job_, host_), OriginOf(suite, test)));
        if (const auto device = DeviceFor(test, selection_))
          programs_.push_back({suite, test, *device});
      }
    }
    return any ? host_.CheckTakesUploads() : absl::OkStatus();
  }

  bool IsSlowToPrepare() const override { return !programs_.empty(); }
  bool RunsCodeToList() const override { return !programs_.empty(); }

  absl::Status Prepare(Preparation& preparation) override {
    batches_.clear();
    ordinal_ = case_count_ = 0;
    // A program allocates and launches for itself, so only this one detector applies to it.
    if (options_.sanitize() && !preparation.list_only &&
        std::ranges::any_of(programs_, &DeviceId::is_gpu, &ListedProgram::device)) {
      const auto findings = host_.detectors().Try({Detector::kMemcheck}, preparation.stop);
      memcheck_ = !host::KeepWorking(findings, preparation.notes).empty();
    }
    int64_t candidates = preparation.other_cases;
    for (ListedProgram& listed : programs_) {
      ASSAY_RETURN_IF_ERROR(
          WithContext(List(listed, candidates, preparation), OriginOf(listed.suite, listed.test)));
    }
    selection_.Shuffle(batches_);
    for (ProgramBatch& batch : batches_) {
      batch.first_case = case_count_;
      case_count_ += std::ssize(batch.tests);
    }
    return absl::OkStatus();
  }

  int64_t case_count() const override { return case_count_; }
  int64_t batch_count() const override { return std::ssize(batches_); }

  Batch batch(int64_t index) const override {
    const ProgramBatch& batch = batches_[index];
    // A program's memory use is not known, so it is counted as small. The process limits bound it.
    constexpr int64_t kGuess = 64 << 20;
    // It may take all of its GPU's memory, and holds the GPU for as long as it runs.
    GpuNeed gpu = {.exclusive = true};
    const DeviceId device = batch.source->device;
    if (host_.pool().devices().WhyMissing(device).empty()) gpu.Add(device);
    return {index, batch.first_case, std::ssize(batch.tests), kGuess, gpu};
  }

  v1::CaseResult Describe(int64_t case_index) const override {
    const ProgramBatch& batch =
        *std::prev(std::ranges::upper_bound(batches_, case_index, {}, &ProgramBatch::first_case));
    const ListedProgram& source = *batch.source;
    const std::string& listed = batch.tests[case_index - batch.first_case];
    v1::CaseResult result;
    result.set_index(case_index);
    result.set_name(source.CaseName(listed, batch.repetition));
    result.set_suite(source.suite.name());
    result.set_test(source.test.name());
    result.set_test_framework(std::string(adapter_.name));
    result.set_file(Printable(source.program->FileOf(listed)));
    result.set_device(source.device.Name());
    result.set_replay(ReplayCommand(source.suite, options_, source.CaseName(listed), 1));
    return result;
  }

  void Run(int64_t batch_index, ResultSink& sink, const std::stop_token& stop) override {
    ProgramBatch& batch = batches_[batch_index];
    const ListedProgram& source = *batch.source;
    std::vector<std::string> tests;
    std::map<std::string, v1::CaseResult> results;
    for (int64_t i = 0; i < std::ssize(batch.tests); ++i) {
      if (!sink.Wants(batch.first_case + i)) continue;
      v1::CaseResult result = Describe(batch.first_case + i);
      if (Skip(source, batch.tests[i], result)) {
        sink.Emit(std::move(result));
      } else {
        tests.push_back(batch.tests[i]);
        results.emplace(tests.back(), std::move(result));
      }
    }
    const uint64_t seed = Mix(options_.seed(), batch.repetition);
    ProgramDriver driver(
        {*source.program, host_.pool(), source.device, sink.gpu(),
         TimeoutOf(source.test, options_, job_.limits),
         options_.shuffle() ? std::optional(seed) : std::nullopt, options_.sanitize(), memcheck_},
        stop);
    const auto emit = [&](const TestVerdict& verdict) {
      v1::CaseResult result = std::move(results.extract(verdict.test).mapped());
      Complete(batch, verdict, result);
      *source.failures += CountsAsFailed(result.verdict()) ? 1 : 0;
      sink.Emit(std::move(result));
    };
    const auto failures_left = [&] {
      if (!options_.fail_fast()) return source.FailuresLeft();
      return int64_t{stop.stop_requested() ? 0 : 1};
    };
    RunBatch(driver, std::move(tests), batch.progress,
             {emit, [&] { return sink.ShouldYield(); }, failures_left});
    if (source.FailuresLeft() > 0 || !batch.progress.failures.empty()) return;
    for (auto& [test, result] : results) {
      MarkSkipped(result, v1::SKIP_CAUSE_FAIL_FAST, "earlier tests failed, under -x or --maxfail");
      sink.Emit(std::move(result));
    }
  }

 private:
  void Complete(const ProgramBatch& batch, const TestVerdict& verdict,
                v1::CaseResult& result) const {
    const ListedProgram& source = *batch.source;
    result.MergeFrom(verdict.result);
    for (const std::string& earlier : verdict.poisoned_by) {
      result.add_poisoned_by(source.CaseName(earlier, batch.repetition));
    }
    for (const std::string& earlier : verdict.depends_on) {
      result.add_depends_on(source.CaseName(earlier, batch.repetition));
    }
    if (!verdict.poisoned_by.empty()) result.set_replay(ReplayWithSource(batch, verdict));
    const v1::Selector* xfail = FindSelector(source.test.xfail(), result);
    if (xfail != nullptr && !verdict.program_failed && !result.expected_failure()) {
      ApplyXfail(*xfail, result);
    }
  }

  // `candidates` counts the job's cases before any filter.
  absl::Status List(ListedProgram& listed, int64_t& candidates, Preparation& preparation) {
    ASSAY_ASSIGN_OR_RETURN(listed.program,
                           adapter_.stage(listed.test, job_, host_, preparation.stop));
    listed.program->RecordEnvironment(preparation.environment);
    // Its `main` may look for a GPU first. With none, its tests are still listed, to be skipped.
    const auto claim = host_.pool().ClaimForProgram(listed.device, preparation.stop);
    ASSAY_ASSIGN_OR_RETURN(
        listed.names,
        listed.program->List(claim.ok() ? (*claim)->gpu() : nullptr, preparation.stop));
    std::ranges::move(listed.program->Notes(options_.sanitize(), listed.device),
                      std::back_inserter(preparation.notes));
    const int repeats = std::max(options_.repeat(), 1);
    candidates += std::ssize(listed.names) * repeats;
    if (candidates > job_.limits.max_cases_per_job) {
      return ResourceExhausted("the job has more than {} cases (max_cases_per_job)",
                               Grouped(job_.limits.max_cases_per_job));
    }
    for (int repetition = 1; repetition <= repeats && !listed.names.empty(); ++repetition) {
      AddBatches(listed, repetition);
    }
    return absl::OkStatus();
  }

  void AddBatches(const ListedProgram& listed, int repetition) {
    const bool by_file = listed.program->Traits().goes_by_file;
    std::vector<std::string> picked;
    for (const std::string& test : listed.names) {
      const std::string name = listed.CaseName(test, repetition);
      if ((selection_.PassesFilters(name) || selection_.PassesFilters(listed.CaseName(test))) &&
          (by_file || selection_.InShard(ordinal_++)) && selection_.IsListed(name)) {
        picked.push_back(test);
      }
    }
    selection_.Shuffle(picked);
    for (auto& tests : CutIntoProcesses(*listed.program, picked, MostTestsPerProcess(listed))) {
      batches_.push_back({&listed, repetition, std::move(tests)});
    }
  }

  // A process registers all of the program's tests, whichever it runs. With a fixed number of tests
  // in each, the cost would grow with the square of the program.
  size_t MostTestsPerProcess(const ListedProgram& listed) const {
    if (options_.isolate()) return 1;
    // A shuffled order must not depend on the host.
    const int processes =
        std::max(kProcessesPerProgram, options_.shuffle() ? 0 : host_.options().workers);
    return std::max(kTestsPerProcess, (listed.names.size() + processes - 1) / processes);
  }

  bool Skip(const ListedProgram& source, const std::string& test, v1::CaseResult& result) const {
    if (const v1::Selector* skip = FindSelector(source.test.skip(), result)) {
      MarkSkipped(result, v1::SKIP_CAUSE_REQUESTED, skip->reason());
    } else if (const std::string_view disabled = source.program->WhyDisabled(test);
               !disabled.empty()) {
      MarkSkipped(result, v1::SKIP_CAUSE_REQUESTED, disabled);
    } else if (const std::string why = host_.pool().devices().WhyMissing(source.device);
               !why.empty()) {
      MarkSkipped(result,
                  selection_.Requires(true) ? v1::SKIP_CAUSE_REQUIRED_DEVICE_MISSING
                                            : v1::SKIP_CAUSE_OPTIONAL_DEVICE_MISSING,
                  why + "; if the program needs no GPU, pass --device cpu");
    }
    return result.verdict() == v1::VERDICT_SKIPPED;
  }

  // The replay also runs the tests that poisoned this one, since it would pass alone.
  std::string ReplayWithSource(const ProgramBatch& batch, const TestVerdict& verdict) const {
    const auto& args = batch.source->suite.replay_args();
    const auto dashes = std::ranges::find(args, "--");
    v1::Suite suite;
    suite.mutable_replay_args()->Add(args.begin(), dashes);
    for (const std::string& earlier : verdict.poisoned_by) {
      suite.add_replay_args("--filter");
      suite.add_replay_args(batch.source->CaseName(earlier));
    }
    if (options_.shuffle()) suite.add_replay_args("--shuffle");
    suite.mutable_replay_args()->Add(dashes, args.end());
    return ReplayCommand(suite, options_, batch.source->CaseName(verdict.test),
                         options_.shuffle() ? batch.repetition : 1);
  }

  const JobContext job_;
  const Adapter adapter_;
  host::Host& host_;
  const v1::RunOptions& options_ = job_.spec.options();
  const Selection selection_{options_};
  std::deque<ListedProgram> programs_;
  std::vector<ProgramBatch> batches_;
  bool memcheck_ = false;
  int64_t ordinal_ = 0;
  int64_t case_count_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Workload>> PlanProgramTests(const JobContext& job,
                                                           const Adapter& adapter,
                                                           host::Host& host) {
  auto workload = std::make_unique<ProgramWorkload>(job, adapter, host);
  ASSAY_RETURN_IF_ERROR(workload->Plan());
  return workload;
}

}  // namespace assay::program_tests
