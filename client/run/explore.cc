#include "client/run/explore.h"

#include <algorithm>

#include "proto/verdicts.h"

namespace assay::client {
namespace {

void KeepKernelTests(v1::JobSpec& spec) {
  for (v1::Suite& suite : *spec.mutable_suites()) {
    auto& tests = *suite.mutable_tests();
    tests.erase(std::remove_if(tests.begin(), tests.end(), std::not_fn(&v1::Test::has_kernel)),
                tests.end());
  }
}

void AddRound(const RunResults& round, RunResults& run) {
  run.jobs.insert(run.jobs.end(), round.jobs.begin(), round.jobs.end());
  run.exploring_jobs += std::ssize(round.jobs);
  for (const absl::Status& problem : round.problems) run.AddProblem(problem);
  run.cancelled |= round.cancelled;
  run.known_failures += round.known_failures;
  run.failed_fast |= round.failed_fast;
  for (const auto& [test, is_known] : round.given_up) run.given_up[test] |= is_known;
  run.seconds += round.seconds;
  AddCounts(round.counts, run.counts);
}

}  // namespace

void Explore(Dispatch dispatch, Seconds time, const Observer& observer, const std::stop_token& stop,
             RunResults& run) {
  // These keep a job within a host's limit on cases, and its plan small.
  constexpr double kMostCases = 20'000;
  constexpr double kMostDraws = 1000;
  KeepKernelTests(dispatch.spec);
  v1::RunOptions& options = *dispatch.spec.mutable_options();
  v1::RunOptions::Draws& draws = *options.mutable_draws();
  draws.set_count(1);
  const auto is_cut_short = [&] {
    return run.cancelled || !run.problems.empty() ||
           (options.fail_fast() && ExitStatus(run) == kExitFailed);
  };
  const Stopwatch watch;
  while (watch.Elapsed() < time && !is_cut_short()) {
    const RunResults round = RunOnHosts(dispatch, observer, stop);
    AddRound(round, run);
    run.draws += draws.count();
    const auto cases = static_cast<double>(Total(round.counts));
    if (cases == 0 && static_cast<double>(draws.count()) == kMostDraws) {
      observer.on_notice(
          "--explore: these tests have nothing to draw, or the flags leave it all out");
      return;
    }
    // Draws differ widely in cost, so a round aims at half of the time that is left.
    const double growth =
        std::min({4.0, (time - watch.Elapsed()).count() / 2 / round.seconds, kMostCases / cases});
    draws.set_first(run.draws);
    draws.set_count(static_cast<int64_t>(
        std::clamp(growth * static_cast<double>(draws.count()), 1.0, kMostDraws)));
  }
}

}  // namespace assay::client
