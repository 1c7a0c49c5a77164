#include "server/daemon/gtest/gtest_workload.h"

#include <algorithm>
#include <deque>
#include <map>

#include "base/text.h"
#include "proto/verdicts.h"
#include "server/daemon/gtest/batch_run.h"
#include "server/daemon/process/compile/names.h"
#include "server/harness/work/selection.h"

namespace assay::daemon {
namespace {

// A process costs milliseconds, and on a GPU a second.
constexpr size_t kTestsPerProcess = 250;
// The filter is one argument, which Linux caps at 128 KiB.
constexpr size_t kMostFilterBytes = 100'000;

struct ListedProgram {
  const v1::Suite& suite;
  const v1::Test& test;
  std::string device;
  std::unique_ptr<Program> program = {};
  std::vector<std::string> names = {};

  std::string CaseName(const std::string& listed, int repetition = 1) const {
    return fmt::format("{}/{}/{}{}", suite.name(), test.name(), Printable(listed),
                       repetition > 1 ? fmt::format("/repeat={}", repetition) : "");
  }
};

// Tests that share a process.
struct TestGroup {
  const ListedProgram* source;
  int repetition;
  std::vector<const std::string*> tests = {};
  int64_t first_case = 0;
  BatchProgress progress = {};
};

// A case's name has no device, so a program runs on one: a GPU, if it may. Empty if on none.
std::string DeviceFor(const v1::Test& test, const harness::Selection& selection) {
  std::vector<std::string> candidates(test.devices().begin(), test.devices().end());
  if (candidates.empty()) candidates = {"cuda", "cpu"};
  std::ranges::stable_partition(candidates, [](const std::string& name) { return name != "cpu"; });
  for (const std::string& candidate : candidates) {
    if (const auto devices = selection.Devices(candidate); !devices.empty()) return devices[0];
  }
  return "";
}

class GtestWorkload : public harness::Workload {
 public:
  GtestWorkload(GtestHost host, const v1::RunOptions& options, int64_t first_case)
      : host_(std::move(host)), options_(options), selection_(options), first_case_(first_case) {}

  absl::Status Add(const v1::Suite& suite, const v1::Test& test, harness::Files& files,
                   std::vector<std::string>& notes, const std::stop_token& stop) {
    const std::string device = DeviceFor(test, selection_);
    if (device.empty()) return absl::OkStatus();
    ListedProgram& listed = programs_.emplace_back(ListedProgram{suite, test, device});
    ASSAY_ASSIGN_OR_RETURN(listed.program, Program::Stage(host_, test.gtest(), files));
    ASSAY_ASSIGN_OR_RETURN(listed.names, listed.program->List(device, stop));
    AddNotes(listed, notes);
    const int repeats = std::max(options_.repeat(), 1);
    candidates_ += std::ssize(listed.names) * repeats;
    if (first_case_ + candidates_ > host_.limits.max_cases_per_job) {
      return ResourceExhausted("the job has more than {} cases (max_cases_per_job)",
                               Grouped(host_.limits.max_cases_per_job));
    }
    for (int repetition = 1; repetition <= repeats && !listed.names.empty(); ++repetition) {
      AddGroups(listed, repetition);
    }
    return absl::OkStatus();
  }

  // After the last `Add`.
  void Number() {
    selection_.Shuffle(groups_);
    for (TestGroup& group : groups_) {
      group.first_case = first_case_ + case_count_;
      case_count_ += std::ssize(group.tests);
    }
  }

  int64_t case_count() const override { return case_count_; }
  int64_t batch_count() const override { return std::ssize(groups_); }

  harness::Batch batch(int64_t index) const override {
    const TestGroup& group = groups_[index];
    // What a program takes is not known, so it counts as small and the process limits bound it.
    constexpr int64_t kGuess = 64 << 20;
    // It may take all of its GPU's memory, and holds the GPU for as long as it runs.
    harness::GpuNeed gpu = {.exclusive = true};
    const std::string& device = group.source->device;
    if (host_.pool.devices().WhyMissing(device).empty()) gpu.Add(device);
    return {group.first_case, std::ssize(group.tests), kGuess, gpu};
  }

  v1::CaseResult Describe(int64_t case_index) const override {
    const TestGroup& group =
        *std::prev(std::ranges::upper_bound(groups_, case_index, {}, &TestGroup::first_case));
    const ListedProgram& source = *group.source;
    const std::string& listed = *group.tests[case_index - group.first_case];
    v1::CaseResult result;
    result.set_index(case_index);
    result.set_name(source.CaseName(listed, group.repetition));
    result.set_suite(source.suite.name());
    result.set_test(source.test.name());
    result.set_device(source.device);
    result.set_replay(harness::ReplayCommand(source.suite, options_, source.CaseName(listed), 1));
    return result;
  }

  void Run(int64_t batch_index, harness::ResultSink& sink, const std::stop_token& stop) override {
    TestGroup& group = groups_[batch_index];
    const ListedProgram& source = *group.source;
    std::vector<std::string> tests;
    std::map<std::string, v1::CaseResult> results;
    for (int64_t i = 0; i < std::ssize(group.tests); ++i) {
      if (!sink.Wants(group.first_case + i)) continue;
      v1::CaseResult result = Describe(group.first_case + i);
      if (Skip(source, *group.tests[i], result)) {
        sink.Emit(std::move(result));
      } else {
        tests.push_back(*group.tests[i]);
        results.emplace(tests.back(), std::move(result));
      }
    }
    // GoogleTest takes seeds from 1 to 99,999.
    const int seed = static_cast<int>(harness::Mix(options_.seed(), group.repetition) % 99'999) + 1;
    Session session(
        {source.program.get(), source.device,
         harness::TimeoutOf(source.test, options_, host_.limits),
         options_.shuffle() ? std::optional(seed) : std::nullopt, options_.sanitize(), sink.gpu()},
        stop);
    const auto emit = [&](const TestVerdict& verdict) {
      v1::CaseResult& result = results.at(verdict.test);
      result.MergeFrom(verdict.result);
      for (const std::string& earlier : verdict.poisoned_by) {
        result.add_poisoned_by(source.CaseName(earlier, group.repetition));
      }
      if (!verdict.poisoned_by.empty()) result.set_replay(ReplayWithSource(group, verdict));
      const v1::Selector* xfail = harness::FindSelector(source.test.xfail(), result);
      if (xfail != nullptr && !verdict.program_failed) harness::ApplyXfail(*xfail, result);
      sink.Emit(std::move(result));
    };
    RunBatch(session, std::move(tests), group.progress,
             {emit, [&] { return sink.ShouldYield(); }, options_.fail_fast()});
  }

 private:
  void AddNotes(const ListedProgram& listed, std::vector<std::string>& notes) const {
    const std::string& name = listed.test.gtest().program().path();
    for (const std::string& argument : listed.test.gtest().args()) {
      if (!IsOverruled(argument)) continue;
      notes.push_back(fmt::format("{} is not passed to {}: assay orders and reports its tests",
                                  Printable(argument), name));
    }
    if (options_.sanitize() && listed.device == "cpu") {
      notes.push_back(name + " is prebuilt, so it is sanitized only if it was built to be");
    }
  }

  void AddGroups(const ListedProgram& listed, int repetition) {
    std::vector<const std::string*> picked;
    for (const std::string& test : listed.names) {
      const std::string name = listed.CaseName(test, repetition);
      if ((selection_.PassesFilters(name) || selection_.PassesFilters(listed.CaseName(test))) &&
          selection_.InShard(ordinal_++) && selection_.IsListed(name)) {
        picked.push_back(&test);
      }
    }
    selection_.Shuffle(picked);
    const size_t most_tests = options_.isolate() ? 1 : kTestsPerProcess;
    size_t bytes = kMostFilterBytes;
    for (const std::string* test : picked) {
      bytes += test->size() + 1;
      if (bytes > kMostFilterBytes || groups_.back().tests.size() == most_tests) {
        groups_.push_back({&listed, repetition});
        bytes = test->size();
      }
      groups_.back().tests.push_back(test);
    }
  }

  bool Skip(const ListedProgram& source, const std::string& test, v1::CaseResult& result) const {
    if (const v1::Selector* skip = harness::FindSelector(source.test.skip(), result)) {
      MarkSkipped(result, v1::SKIP_CAUSE_REQUESTED, skip->reason());
    } else if (source.program->IsDisabled(test)) {
      MarkSkipped(result, v1::SKIP_CAUSE_REQUESTED, "its name starts with DISABLED_");
    } else if (const std::string why = host_.pool.devices().WhyMissing(source.device);
               !why.empty()) {
      MarkSkipped(result,
                  selection_.Requires(true) ? v1::SKIP_CAUSE_REQUIRED_DEVICE_MISSING
                                            : v1::SKIP_CAUSE_OPTIONAL_DEVICE_MISSING,
                  why + "; if the program needs no GPU, pass --device cpu");
    }
    return result.verdict() == v1::VERDICT_SKIPPED;
  }

  // Alone, a poisoned test would pass.
  std::string ReplayWithSource(const TestGroup& group, const TestVerdict& verdict) const {
    const auto& args = group.source->suite.replay_args();
    const auto dashes = std::ranges::find(args, "--");
    v1::Suite suite;
    suite.mutable_replay_args()->Add(args.begin(), dashes);
    for (const std::string& earlier : verdict.poisoned_by) {
      suite.add_replay_args("--filter");
      suite.add_replay_args(group.source->CaseName(earlier));
    }
    if (options_.shuffle()) suite.add_replay_args("--shuffle");
    suite.mutable_replay_args()->Add(dashes, args.end());
    return harness::ReplayCommand(suite, options_, group.source->CaseName(verdict.test),
                                  options_.shuffle() ? group.repetition : 1);
  }

  const GtestHost host_;
  const v1::RunOptions& options_;
  const harness::Selection selection_;
  const int64_t first_case_;
  std::deque<ListedProgram> programs_;
  std::vector<TestGroup> groups_;
  int64_t candidates_ = 0;
  int64_t ordinal_ = 0;
  int64_t case_count_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<harness::Workload>> MakeGtestWorkload(
    const GtestHost& host, const v1::JobSpec& spec, int64_t first_case, harness::Files& files,
    std::vector<std::string>& notes, const std::stop_token& stop) {
  auto workload = std::make_unique<GtestWorkload>(host, spec.options(), first_case);
  for (const v1::Suite& suite : spec.suites()) {
    for (const v1::Test& test : suite.tests()) {
      if (!test.has_gtest()) continue;
      ASSAY_RETURN_IF_ERROR(
          WithContext(workload->Add(suite, test, files, notes, stop), OriginOf(suite, test)));
    }
  }
  workload->Number();
  return workload;
}

}  // namespace assay::daemon
