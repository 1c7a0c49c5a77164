#include "server/program_tests/batch_run.h"

#include <algorithm>

#include "base/text.h"

namespace assay::program_tests {
namespace {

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
      progress_.leaks.clear();
      if (tests.empty() || turn_.failures_left() <= 0 || Yields()) return;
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
      if (!outcome.leak.empty()) progress_.leaks.push_back({outcome.name, outcome.leak});
      if (!outcome.failed_itself() || outcome.is_final) return turn_.emit(VerdictFor(outcome));
      progress_.failures.push_back(VerdictFor(outcome));
    };
    return driver_.Run(tests, sink, [&](bool may_yield) {
      return std::ssize(progress_.failures) >= turn_.failures_left() ||
             (may_yield && YieldsSince(warm));
    });
  }

  TestVerdict VerdictFor(const TestOutcome& outcome) const {
    TestVerdict verdict{outcome.name};
    verdict.program_failed = outcome.outside || !outcome.aftermath.empty();
    Record(outcome, verdict.result);
    verdict.result.set_attempts(1);
    verdict.result.set_ran_on(
        (outcome.left_gpu_unused ? DeviceId::Cpu() : driver_.ran_on()).Name());
    return verdict;
  }

  void EmitError(const std::string& test, const absl::Status& status) const {
    TestVerdict verdict{test};
    verdict.result.set_verdict(v1::VERDICT_ERROR);
    verdict.result.set_reason(Printable(Message(status)));
    verdict.result.set_attempts(2);
    turn_.emit(std::move(verdict));
  }

  // As `Rerun`. After a yield, the search starts over, and the recorded findings answer its first
  // calls without a process.
  absl::StatusOr<bool> FailsAfter(const std::string& test, std::span<const std::string> earlier,
                                  Variation variation) {
    std::vector<bool>& findings = progress_.findings;
    if (reruns_ < findings.size()) return bool{findings[reruns_++]};
    if (Yields()) return absl::AbortedError("yielded");
    ran_a_process_ = true;
    Tests tests(earlier.begin(), earlier.end());
    tests.push_back(test);
    bool failed = false;
    bool passed = false;
    bool any_outcome = false;
    const auto sink = [&](const TestOutcome& outcome) {
      any_outcome = true;
      if (outcome.name != test) return;
      // A test that skips has not shown that it can pass.
      failed = outcome.failed_itself() || outcome.kind == TestOutcome::kSkipped;
      passed = outcome.kind == TestOutcome::kPassed;
    };
    absl::Status status = driver_.Run(tests, sink, nullptr, variation);
    if (!status.ok() && !absl::IsCancelled(status)) {
      status = driver_.Run(tests, sink, nullptr, variation);
    }
    ASSAY_RETURN_IF_ERROR(status);
    findings.push_back(variation == Variation::kNone ? failed || !any_outcome : !passed);
    return bool{findings[reruns_++]};
  }

  // Returns false if it yielded before it was done. A failure is reported even if the job is
  // stopped before its cause is found.
  bool ExplainFailures() {
    std::vector<TestVerdict>& failures = progress_.failures;
    for (; !failures.empty(); failures.erase(failures.begin())) {
      TestVerdict& verdict = failures.front();
      reruns_ = 0;
      const Suspects suspects = {
          .earlier = {progress_.ran.begin(), std::ranges::find(progress_.ran, verdict.test)},
          .leaks = progress_.leaks,
          .last_source = progress_.last_source,
          .traits = driver_.traits()};
      const absl::Status status =
          Blame(suspects, std::bind_front(&BatchRun::FailsAfter, this, verdict.test), verdict);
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
