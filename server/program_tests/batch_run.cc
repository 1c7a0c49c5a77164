#include "server/program_tests/batch_run.h"

#include <algorithm>

#include "base/text.h"

namespace assay::program_tests {
namespace {

using Tests = std::vector<std::string>;

constexpr Seconds kShortestTurn{1};

class BatchRun {
 public:
  BatchRun(ProgramDriver& driver, BatchProgress& progress, const BatchTurn& turn)
      : driver_(driver), progress_(progress), turn_(turn) {}

  void Run(Tests tests) {
    size_t& at_once = progress_.tests_at_once;
    while (ExplainFailures()) {
      std::ranges::sort(progress_.ran);
      std::erase_if(
          tests, [&](const auto& test) { return std::ranges::binary_search(progress_.ran, test); });
      progress_.ran.clear();
      if (tests.empty() || Yields()) return;
      at_once = std::min(at_once, tests.size());
      const std::span<const std::string> some(tests.data(), at_once);
      const absl::Status status = RunProcess(some);
      if (absl::IsCancelled(status)) {
        tests.clear();
      } else if (!progress_.ran.empty()) {
        progress_.faults = 0;
        at_once *= 2;
      } else if (status.ok()) {
        at_once /= 2;
      } else if (++progress_.faults > 1) {
        // A fault can be pinned on a test only if that test ran alone.
        at_once = 1;
        if (some.size() > 1) continue;
        EmitError(some[0], status);
        progress_.ran.push_back(some[0]);
        progress_.faults = 0;
        at_once = 2;
      }
    }
  }

 private:
  bool YieldsSince(Clock::time_point start) {
    yielded_ = yielded_ || (Clock::now() - start >= kShortestTurn && turn_.should_yield());
    return yielded_;
  }

  // A turn never yields before it has run one process, so that the batch always makes progress.
  bool Yields() { return ran_a_process_ && YieldsSince(start_); }

  absl::Status RunProcess(std::span<const std::string> tests) {
    ran_a_process_ = true;
    // The turn is timed from the end of the first test, which may pay for a CUDA context. Otherwise
    // a turn could be a single trivial test.
    Clock::time_point warm;
    const auto sink = [&](const TestOutcome& outcome) {
      if (progress_.ran.empty()) warm = Clock::now();
      progress_.ran.push_back(outcome.name);
      if (!outcome.failed_itself()) return turn_.emit(VerdictFor(outcome));
      progress_.failures.push_back(VerdictFor(outcome));
    };
    return driver_.Run(tests, sink, [&] {
      return (turn_.fail_fast && !progress_.failures.empty()) || YieldsSince(warm);
    });
  }

  TestVerdict VerdictFor(const TestOutcome& outcome) const {
    TestVerdict verdict{outcome.name};
    verdict.program_failed = outcome.outside || !outcome.aftermath.empty();
    Record(outcome, verdict.result);
    verdict.result.set_attempts(1);
    verdict.result.set_ran_on(driver_.ran_on().Name());
    return verdict;
  }

  void EmitError(const std::string& test, const absl::Status& status) const {
    TestVerdict verdict{test};
    verdict.result.set_verdict(v1::VERDICT_ERROR);
    verdict.result.set_reason(Printable(Message(status)));
    verdict.result.set_attempts(2);
    turn_.emit(std::move(verdict));
  }

  // Whether `test` fails in a new process that runs `earlier` first. After a yield, the search
  // starts over, and the recorded findings answer its first calls without a process.
  absl::StatusOr<bool> FailsAfter(std::span<const std::string> earlier, const std::string& test) {
    std::vector<bool>& findings = progress_.findings;
    if (reruns_ < findings.size()) return bool{findings[reruns_++]};
    if (Yields()) return absl::AbortedError("yielded");
    ran_a_process_ = true;
    Tests tests(earlier.begin(), earlier.end());
    tests.push_back(test);
    bool failed = false;
    bool any_outcome = false;
    const auto sink = [&](const TestOutcome& outcome) {
      any_outcome = true;
      if (outcome.name == test) failed = outcome.failed_itself();
    };
    absl::Status status = driver_.Run(tests, sink);
    if (!status.ok() && !absl::IsCancelled(status)) status = driver_.Run(tests, sink);
    ASSAY_RETURN_IF_ERROR(status);
    findings.push_back(failed || !any_outcome);
    return bool{findings[reruns_++]};
  }

  // The fewest of `earlier` that were found to make `test` fail; none if it is flaky.
  absl::StatusOr<Tests> FindPoison(std::span<const std::string> earlier, const std::string& test) {
    // One leak often fails many tests, so the last source that was found is tried first.
    if (std::ranges::count(earlier, progress_.last_source) > 0) {
      ASSAY_ASSIGN_OR_RETURN(const bool fails, FailsAfter({&progress_.last_source, 1}, test));
      if (fails) return Tests{progress_.last_source};
    }
    if (earlier.empty()) return Tests{};
    ASSAY_ASSIGN_OR_RETURN(const bool fails_again, FailsAfter(earlier, test));
    if (!fails_again) return Tests{};
    // Bisects for the shortest prefix of `earlier` that makes the test fail. Its last test is the
    // source.
    size_t harmless = 0;
    while (earlier.size() - harmless > 1) {
      const size_t middle = (harmless + earlier.size()) / 2;
      ASSAY_ASSIGN_OR_RETURN(const bool fails, FailsAfter(earlier.first(middle), test));
      if (fails) earlier = earlier.first(middle);
      if (!fails) harmless = middle;
    }
    ASSAY_ASSIGN_OR_RETURN(const bool suffices, FailsAfter(earlier.last(1), test));
    if (suffices) earlier = earlier.last(1);
    // Bisecting a flaky test would also find some source, so the finding must hold three more
    // times.
    for (int round = 0; round < 3; ++round) {
      ASSAY_ASSIGN_OR_RETURN(const bool fails_after, FailsAfter(earlier, test));
      ASSAY_ASSIGN_OR_RETURN(const bool fails_alone, FailsAfter({}, test));
      if (!fails_after || fails_alone) return Tests{};
    }
    if (suffices) progress_.last_source = earlier.back();
    return Tests(earlier.begin(), earlier.end());
  }

  absl::Status Diagnose(std::span<const std::string> earlier, TestVerdict& verdict) {
    ASSAY_ASSIGN_OR_RETURN(const bool fails_alone, FailsAfter({}, verdict.test));
    if (fails_alone) return absl::OkStatus();
    ASSAY_ASSIGN_OR_RETURN(verdict.poisoned_by, FindPoison(earlier, verdict.test));
    v1::CaseResult& result = verdict.result;
    if (verdict.poisoned_by.empty()) {
      result.set_verdict(v1::VERDICT_FLAKY);
      result.set_reason("it failed, then passed alone: " + result.reason());
      return absl::OkStatus();
    }
    result.set_reason(
        fmt::format("poisoned by {}{}: it passes alone, and fails after that in the same process",
                    Printable(verdict.poisoned_by.back()),
                    verdict.poisoned_by.size() > 1 ? " together with an earlier test" : ""));
    v1::Check& state = *result.add_checks();
    SetName(state, CheckId::kState);
    state.set_message(result.reason());
    result.mutable_checks()->SwapElements(0, 1);
    return absl::OkStatus();
  }

  // Returns false if it yielded before it was done. A failure is reported even if the job is
  // stopped before its cause is found.
  bool ExplainFailures() {
    std::vector<TestVerdict>& failures = progress_.failures;
    for (; !failures.empty(); failures.erase(failures.begin())) {
      TestVerdict& verdict = failures.front();
      reruns_ = 0;
      const absl::Status status = Diagnose(
          {progress_.ran.begin(), std::ranges::find(progress_.ran, verdict.test)}, verdict);
      if (absl::IsAborted(status) && yielded_) return false;
      if (!status.ok()) {
        verdict.result.add_warnings("it could not be run again: " + Printable(Message(status)));
      }
      verdict.result.set_attempts(static_cast<int>(1 + reruns_));
      progress_.findings.clear();
      turn_.emit(std::move(verdict));
    }
    return true;
  }

  ProgramDriver& driver_;
  BatchProgress& progress_;
  const BatchTurn& turn_;
  const Clock::time_point start_ = Clock::now();
  bool ran_a_process_ = false;
  bool yielded_ = false;
  // How often the test that is being explained has been run again.
  size_t reruns_ = 0;
};

}  // namespace

void RunBatch(ProgramDriver& driver, std::vector<std::string> tests, BatchProgress& progress,
              const BatchTurn& turn) {
  BatchRun(driver, progress, turn).Run(std::move(tests));
}

}  // namespace assay::program_tests
