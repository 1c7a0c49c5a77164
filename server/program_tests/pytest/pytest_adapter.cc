#include "server/program_tests/pytest/pytest_adapter.h"

#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/no_room.h"
#include "server/program_tests/pytest/project_spec.h"
#include "server/program_tests/pytest/staged_project.h"
#include "server/workload/selection.h"

namespace assay::program_tests {
namespace pytest {
namespace {

// A test may need what earlier ones of its file did, so another job waits this long for the end of
// a file.
constexpr Seconds kLongestTurn(120);
// How often a test's time starts anew, as the fixtures that it shares with others are set up and
// torn down.
constexpr int kMostFixturesTimed = 16;
constexpr Seconds kLeastTimeToTearDown(5);

void JudgeLeak(v1::RunOptions::Leaks leaks, TestOutcome& outcome) {
  if (outcome.leak.empty()) return;
  const std::string what = "it changed " + outcome.leak;
  if (leaks == v1::RunOptions::LEAKS_FAIL && outcome.kind != TestOutcome::kFailed) {
    outcome.kind = TestOutcome::kFailed;
    outcome.check = CheckId::kState;
    outcome.message = what;
    outcome.is_final = true;
  } else {
    const bool stays = leaks == v1::RunOptions::LEAKS_KEEP;
    outcome.warnings.push_back(what + (stays ? ", and that stays" : ", and that was put back"));
  }
}

class PytestProgram final : public Program {
 public:
  PytestProgram(const v1::RunOptions& options, std::unique_ptr<StagedProject> staged)
      : options_(options), staged_(std::move(staged)) {}

  std::vector<std::string> Notes(bool sanitize, DeviceId device) const override {
    std::vector<std::string> notes = staged_->findings().notes;
    if (const std::string& why = staged_->findings().why_no_forks; !why.empty()) {
      notes.push_back(fmt::format(
          "collecting the tests {}, which no fork survives, so each process imports its own", why));
    }
    const host::PythonEnvironment& python = staged_->environment();
    for (const auto& [package, framework] :
         {std::pair("torch", "torch"), {"paddlepaddle", "paddle"}}) {
      if (device.is_gpu() && python.packages.contains(package) &&
          !python.with_cuda.contains(framework)) {
        notes.push_back(fmt::format("the {} of the Python environment {} was built without CUDA",
                                    framework, python.label));
      }
    }
    if (sanitize && device.is_cpu()) notes.emplace_back("pytest is not sanitized on the CPU");
    return notes;
  }

  absl::StatusOr<std::vector<std::string>> List(const host::GpuAccess* gpu,
                                                const std::stop_token& stop) override {
    ASSAY_ASSIGN_OR_RETURN(const ListedTests tests, staged_->List(gpu, stop));
    std::vector<std::string> names;
    for (const ListedTest& test : tests) {
      const std::string& file = *files_.insert(test.file).first;
      if (file_of_.emplace(test.name, file).second) names.push_back(test.name);
    }
    return names;
  }

  ProgramTraits Traits() const override {
    return {.goes_by_file = true,
            .needs_one_process = needs_one_process(),
            .keeps_leaks = keeps_leaks(),
            .poisons_memory = options_.poison(),
            .most_failures = staged_->findings().most_failures};
  }
  void RecordEnvironment(v1::Environment& record) const override {
    staged_->environment().Record(record);
  }
  std::string_view FileOf(const std::string& test) const override { return file_of_.at(test); }

  absl::Status Run(const ProcessOrder& order, const OutcomeSink& sink,
                   const std::stop_token& stop) const override {
    const std::vector<std::string> tests = InOrder(order);
    const std::string session = staged_->Reserve(order.gpu);
    const absl::Cleanup release = [&] { staged_->Release(session); };
    ASSAY_ASSIGN_OR_RETURN(
        TestProcess process,
        staged_->Start(session, order, tests, [&] { return OtherFiles(tests); }, stop));
    const Stopwatch turn;
    for (size_t i = 0; i < tests.size(); ++i) {
      ASSAY_ASSIGN_OR_RETURN(Finished finished, Follow(process, i == 0, order.timeout, stop));
      finished.outcome.name = tests[i];
      JudgeLeak(
          order.variation == Variation::kLeaksKept ? v1::RunOptions::LEAKS_KEEP : options_.leaks(),
          finished.outcome);
      sink(std::move(finished.outcome));
      if (finished.ends_process || i + 1 == tests.size()) break;
      const bool is_break = !needs_one_process() && FileOf(tests[i]) != FileOf(tests[i + 1]);
      if (order.enough && order.enough(is_break || turn.Elapsed() > kLongestTurn)) break;
      process.Answer(/*go_on=*/true);
    }
    process.Answer(/*go_on=*/false);
    process.AwaitExit(std::max(order.timeout, kLeastTimeToTearDown), stop);
    return absl::OkStatus();
  }

 private:
  bool keeps_leaks() const { return options_.leaks() == v1::RunOptions::LEAKS_KEEP; }
  bool needs_one_process() const { return keeps_leaks() || staged_->findings().needs_one_process; }

  // Shuffled, the tests of a file and of a class still stay together, with their fixtures.
  std::vector<std::string> InOrder(const ProcessOrder& order) const {
    std::vector<std::string> tests(order.tests.begin(), order.tests.end());
    if (!order.shuffle_seed) return tests;
    std::ranges::sort(tests, {}, [&, seed = *order.shuffle_seed](const std::string& test) {
      const std::string_view parent =
          std::string_view(test).substr(0, test.rfind("::", test.find('[')));
      return std::tuple(Mix(seed, FileOf(test)), Mix(seed, parent), Mix(seed, test));
    });
    return tests;
  }

  std::vector<std::string> OtherFiles(const std::vector<std::string>& tests) const {
    // What a file sets as it is imported is then meant to reach the others.
    if (keeps_leaks()) return {};
    std::set<std::string, std::less<>> others = files_;
    for (const std::string& test : tests) others.erase(std::string(FileOf(test)));
    return {others.begin(), others.end()};
  }

  // To the end of one test.
  absl::StatusOr<Finished> Follow(TestProcess& process, bool is_first, Seconds timeout,
                                  const std::stop_token& stop) const {
    bool is_collecting = is_first;
    int fixtures = 0;
    Seconds allowed = is_collecting ? staged_->time_to_collect() : timeout;
    Stopwatch running;
    for (auto deadline = DeadlineIn(allowed);;) {
      ASSAY_ASSIGN_OR_RETURN(Event event, process.Next(deadline, allowed, stop));
      if (auto* finished = std::get_if<Finished>(&event)) {
        finished->outcome.output = process.TakeOutput(finished->outcome.output);
        return std::move(*finished);
      }
      if (const auto* ended = std::get_if<Ended>(&event)) {
        const char* subject = is_collecting                     ? "collecting it"
                              : ended->check == CheckId::kCrash ? "it crashed: its process"
                                                                : "it";
        return Finished{{.kind = TestOutcome::kFailed,
                         .check = ended->check,
                         .message = fmt::format("{} {}", subject, ended->message),
                         .output = process.TakeOutput(ended->stack),
                         .seconds = running.Elapsed().count()},
                        /*ends_process=*/true};
      }
      if (is_collecting && std::holds_alternative<Ready>(event)) {
        is_collecting = false;
        running = {};
        process.TakeOutput("");
        process.Answer(true);
        deadline = DeadlineIn(allowed = timeout);
      }
      if (std::holds_alternative<SharedFixture>(event) && ++fixtures <= kMostFixturesTimed) {
        deadline = DeadlineIn(allowed);
      }
    }
  }

  const v1::RunOptions& options_;
  const std::unique_ptr<StagedProject> staged_;
  std::set<std::string, std::less<>> files_;
  absl::flat_hash_map<std::string, std::string_view> file_of_;
};

absl::Status Validate(const v1::Test& test, const JobContext& job, host::Host& host) {
  const absl::Status status = ValidateProject(test.pytest(), job.files);
  if (!status.ok()) return Reworded(status, "pytest." + Message(status));
  return host.pythons().Choose(job.spec.options().python()).status();
}

absl::StatusOr<std::unique_ptr<Program>> Stage(const v1::Test& test, const JobContext& job,
                                               host::Host& host, const std::stop_token& stop) {
  ASSAY_ASSIGN_OR_RETURN(auto staged, StagedProject::Stage(test, job, host, stop));
  return std::make_unique<PytestProgram>(job.spec.options(), std::move(staged));
}

}  // namespace
}  // namespace pytest

Adapter PytestAdapter() { return {v1::Test::kPytest, "pytest", pytest::Validate, pytest::Stage}; }

}  // namespace assay::program_tests
