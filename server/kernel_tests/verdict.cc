#include "server/kernel_tests/verdict.h"

#include <absl/strings/ascii.h>

#include <ranges>

#include "base/text.h"
#include "proto/names.h"
#include "proto/verdicts.h"
#include "server/kernel_tests/judge/bench.h"
#include "server/kernel_tests/judge/dump.h"
#include "server/kernel_tests/judge/lower_precision.h"
#include "server/kernel_tests/shrink/shrink.h"

namespace assay::kernel_tests {
namespace {

constexpr int kTriesAfterErrors = 4;
constexpr Seconds kShrinkBudget{2};

void FailOnDiagnostics(std::string_view diagnostics, v1::CaseResult& result) {
  const auto first_line = [](std::string_view text) { return text.substr(0, text.find('\n')); };
  // The linker says "error" only after the lines that tell why.
  const size_t start = first_line(diagnostics).size();
  const size_t error =
      std::min(diagnostics.find("error", start), diagnostics.find("undefined reference", start));
  const std::string_view from_error =
      error == std::string::npos ? "" : diagnostics.substr(diagnostics.rfind('\n', error) + 1);
  std::string message(diagnostics.substr(0, kDiagnosticBytesPerCase));
  if (diagnostics.size() > kDiagnosticBytesPerCase) {
    // Warnings must not crowd the error out.
    if (!from_error.empty()) {
      message = fmt::format("{}\n{}", first_line(diagnostics),
                            from_error.substr(0, kDiagnosticBytesPerCase));
    }
    message += "\n[the job's notes have all of it]";
  }
  Checks checks;
  checks.Fail(CheckId::kCompile, Printable(message));
  std::move(checks).MoveTo(result);
  if (result.reason().ends_with(':') && !from_error.empty())
    *result.mutable_reason() += " " + Printable(first_line(from_error).substr(0, 300));
}

// It comes before the skips: a kernel that does not compile is a failure even on a host with no
// GPU.
bool FailsToBuild(const Trial& trial, const Setting& setting, v1::CaseResult& result) {
  const TestPlan& plan = trial.plan();
  if (!trial.judge().options.keep_going() || FindSelector(plan.test.skip(), result) != nullptr)
    return false;
  std::vector<const v1::KernelCode*> codes = {&plan.context.test.reference(),
                                              &trial.judge().options.bench().against()};
  for (const DeviceId device : setting.device->parts) codes.push_back(plan.CodeFor(device));
  std::string_view why = plan.context.python.load_error;
  for (const v1::KernelCode* code : codes) {
    if (why.empty()) why = trial.judge().runners.WhyNotBuilt(code);
  }
  if (why.empty()) return false;
  FailOnDiagnostics(why, result);
  return true;
}

bool SkipsBeforeRunning(const Trial& trial, const Setting& setting, const TestHistory& history,
                        v1::CaseResult& result) {
  const auto skip = [&](v1::SkipCause cause, std::string_view reason) {
    MarkSkipped(result, cause, reason);
    return true;
  };
  const v1::KernelTest& test = trial.plan().context.test;
  if (const v1::Selector* selector = FindSelector(trial.plan().test.skip(), result)) {
    return skip(v1::SKIP_CAUSE_REQUESTED, selector->reason());
  }
  if (!test.op().empty() && !test.kernels().empty() && !test.expected_errors().empty()) {
    return skip(v1::SKIP_CAUSE_UNSUPPORTED, "the daemon refuses this call, so no kernel sees it");
  }
  for (const DeviceId device : setting.device->parts) {
    const std::string why = trial.judge().runners.WhyMissing(device, trial.plan().CodeFor(device));
    if (why.empty()) continue;
    return skip(setting.device->required ? v1::SKIP_CAUSE_REQUIRED_DEVICE_MISSING
                                         : v1::SKIP_CAUSE_OPTIONAL_DEVICE_MISSING,
                why);
  }
  if (const std::string why = history.WhyItWouldCrash(result); !why.empty()) {
    return skip(v1::SKIP_CAUSE_REPEATED_CRASHES, why);
  }
  return history.HangsTooOften() &&
         skip(v1::SKIP_CAUSE_REPEATED_HANGS,
              fmt::format("{} cases of this test have hung already", TestHistory::kMostHangs));
}

// Tries again when the service is at fault. The pool has replaced the runner by then.
absl::StatusOr<Evidence> AttemptPatiently(Trial& trial, const Setting& setting, bool is_first,
                                          v1::CaseResult& result) {
  const JudgeContext& judge = trial.judge();
  const AttemptOptions options = {trial.plan().timeout,
                                  is_first ? judge.options.dumps() : v1::RunOptions::DUMPS_NONE};
  for (int tries = 1;; ++tries) {
    result.set_attempts(result.attempts() + 1);
    absl::StatusOr<Evidence> evidence = Attempt(trial, setting, options);
    if (is_first && judge.options.has_bench() && evidence.ok() && evidence->passed()) {
      if (absl::Status status = Bench(trial, setting, *evidence); !status.ok()) evidence = status;
    }
    if (evidence.ok() || tries == kTriesAfterErrors || judge.stop.stop_requested()) return evidence;
  }
}

void ExplainFailure(Trial& trial, const Setting& setting, TestHistory& history,
                    v1::CaseResult& result) {
  const CheckId check = *CheckNamed(result.checks(0).name());
  // A hang is not run again. Nor is a benchmark's case: a plain second run would miss a failure of
  // the kernel that it is compared against, or one that takes many calls to appear.
  if (check == CheckId::kTimeout || trial.judge().options.has_bench()) return;
  const absl::StatusOr<Evidence> again = AttemptPatiently(trial, setting, false, result);
  if (again.ok() && again->passed()) {
    result.set_verdict(v1::VERDICT_FLAKY);
    result.set_reason("it failed, then passed on the same input: " + result.reason());
    return;
  }
  if (again.ok() && !again->reference_failed)
    SuggestLowerPrecision(trial, setting, again->relative_error, result);
  const bool at_load = again.ok() && again->load_failed;
  if (check == CheckId::kCrash) history.NoteCrash(result, at_load);
  if (!at_load && !trial.problem().is_open && CanShrink(trial.problem(), check) &&
      history.ClaimShrink(check)) {
    Shrink(trial, setting, check, kShrinkBudget, result);
  }
}

}  // namespace

void TestHistory::NoteCrash(const v1::CaseResult& crashed, bool at_load) {
  std::string cause = crashed.checks(0).message();
  std::erase_if(cause, absl::ascii_isdigit);
  const std::lock_guard lock(mutex_);
  if (at_load) devices_that_do_not_load_.insert(crashed.device());
  ++crashes_[{crashed.device(), crashed.dtype()}][cause];
}

std::string TestHistory::WhyItWouldCrash(const v1::CaseResult& next) const {
  const std::lock_guard lock(mutex_);
  if (devices_that_do_not_load_.contains(next.device())) return "this test's library does not load";
  const auto alike = crashes_.find({next.device(), next.dtype()});
  if (alike == crashes_.end() ||
      std::ranges::max(alike->second | std::views::values) < kMostCrashes)
    return "";
  return fmt::format("{} {} cases of this test have crashed in one way already", kMostCrashes,
                     Name(next.dtype()));
}

bool TestHistory::ClaimShrink(CheckId check) {
  constexpr int kShrinksPerCheck = 2;
  const std::lock_guard lock(mutex_);
  return ++shrinks_[check] <= kShrinksPerCheck;
}

bool ReachVerdict(Trial& trial, const Setting& setting, TestHistory& history,
                  v1::CaseResult& result) {
  if (FailsToBuild(trial, setting, result)) return true;
  if (SkipsBeforeRunning(trial, setting, history, result)) return true;
  absl::StatusOr<Evidence> evidence = AttemptPatiently(trial, setting, true, result);
  if (!evidence.ok()) {
    result.set_verdict(v1::VERDICT_ERROR);
    result.set_reason(Printable(Message(evidence.status())));
    return !trial.judge().stop.stop_requested();
  }
  result.MergeFrom(evidence->details);
  if (trial.was_completed()) DescribeCall(trial.problem(), result);
  if (evidence->unsupported && evidence->checks.ok()) {
    const std::string& message = *evidence->unsupported;
    MarkSkipped(result, v1::SKIP_CAUSE_UNSUPPORTED,
                message.empty() ? "the kernel does not support this input" : message);
    return true;
  }
  if (evidence->checks.Failed(CheckId::kTimeout)) history.NoteHang();
  std::move(evidence->checks).MoveTo(result);
  const v1::Selector* xfail = FindSelector(trial.plan().test.xfail(), result);
  // With a broken reference or a library that does not load, the kernel never ran. That is not the
  // failure that a test expects.
  if (xfail != nullptr && !evidence->reference_failed && !evidence->load_failed) {
    ApplyXfail(*xfail, result);
  } else if (result.verdict() == v1::VERDICT_FAILED) {
    ExplainFailure(trial, setting, history, result);
  }
  return true;
}

}  // namespace assay::kernel_tests
