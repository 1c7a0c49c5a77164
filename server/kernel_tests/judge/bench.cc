#include "server/kernel_tests/judge/bench.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <cmath>

namespace assay::kernel_tests {
namespace {

// The least and the greatest of six rounds bracket their median with a chance of 97%.
constexpr int kLeastRounds = 6;
constexpr int kMostRounds = 1000;
// Outlasts the time for which another process may have the core.
constexpr Seconds kLeastTime{0.1};
constexpr Seconds kRoundTime{0.02};
constexpr Seconds kBenchBudget{3};
// Timing stops once the median's confidence interval is this narrow.
constexpr double kWantedWidth = 0.02;

struct Contender {
  // Null for the test's own kernel.
  const v1::KernelCode* code;
  std::vector<double> samples = {};
  std::vector<double> round_medians = {};

  // Samples of one round share its memory placement and the machine's mood, so the interval must
  // also cover how much whole rounds differ.
  v1::Benchmark::Times Times() const {
    v1::Benchmark::Times times = Summarize(samples);
    const v1::Benchmark::Times rounds = Summarize(round_medians);
    times.set_median_low_seconds(std::min(times.median_low_seconds(), rounds.median_low_seconds()));
    times.set_median_high_seconds(
        std::max(times.median_high_seconds(), rounds.median_high_seconds()));
    return times;
  }

  bool Settled() const {
    const v1::Benchmark::Times times = Times();
    return times.median_high_seconds() - times.median_low_seconds() <=
           kWantedWidth * times.median_seconds();
  }

  wire::Timing NextRound() const {
    wire::Timing timing;
    timing.set_warm_ups(2);
    const double fitting = samples.empty() ? 0 : kRoundTime.count() / round_medians.back();
    timing.set_samples(static_cast<int>(std::clamp(fitting, 5.0, 200.0)));
    return timing;
  }
};

void SetWork(const Problem& problem, v1::Benchmark& benchmark) {
  const ops::Operator* op = problem.op;
  double bytes = 0;
  for (const auto* types : {&problem.call.inputs, &problem.call.outputs}) {
    for (const TensorType& type : *types) bytes += type.bytes();
  }
  benchmark.set_bytes(op != nullptr && op->bytes_moved ? op->bytes_moved(problem.call) : bytes);
  if (op != nullptr && op->flops) benchmark.set_flops(op->flops(problem.call));
}

}  // namespace

v1::Benchmark::Times Summarize(std::vector<double> samples) {
  std::ranges::sort(samples);
  const auto count = static_cast<double>(samples.size());
  const auto at = [&](double rank) {
    return samples[static_cast<size_t>(std::clamp(rank, 0.0, count - 1))];
  };
  const double middle = (count - 1) / 2;
  // The number of samples below the true median is binomial, whatever their distribution.
  const double reach = 1.96 * std::sqrt(count) / 2;
  v1::Benchmark::Times times;
  times.set_samples(std::ssize(samples));
  times.set_median_seconds((at(std::floor(middle)) + at(std::ceil(middle))) / 2);
  times.set_spread_seconds(at(count * 0.75) - at(count * 0.25));
  times.set_median_low_seconds(at(std::floor(middle - reach)));
  times.set_median_high_seconds(at(std::ceil(middle + reach)));
  return times;
}

absl::Status Bench(Trial& trial, const Setting& setting, Evidence& passed) {
  const bool was_launched = !passed.details.ran_on().empty();
  if (!was_launched || setting.device->parts.size() > 1 ||
      !trial.plan().context.test.expected_errors().empty()) {
    return absl::OkStatus();
  }
  std::vector<Contender> contenders = {{nullptr}};
  const v1::BenchOptions& options = trial.judge().options.bench();
  if (options.has_against() && RunsOn(options.against(), setting.device->parts[0])) {
    contenders.push_back({&options.against()});
  }
  trial.judge().set_measuring(true);
  const absl::Cleanup done = [&] { trial.judge().set_measuring(false); };
  v1::Benchmark benchmark;
  const Stopwatch watch;
  for (int round = 1; round <= kMostRounds; ++round) {
    for (Contender& contender : contenders) {
      wire::Timing timing = contender.NextRound();
      timing.set_measure_copy_bandwidth(benchmark.copy_bytes_per_second() == 0);
      ASSAY_ASSIGN_OR_RETURN(
          Evidence evidence,
          Attempt(trial, setting,
                  {.timeout = trial.plan().timeout, .code = contender.code, .timing = &timing}));
      if (!evidence.checks.ok()) {
        evidence.checks.Attribute(contender.code != nullptr ? "in the other kernel"
                                                            : "while timed");
        passed = std::move(evidence);
        return absl::OkStatus();
      }
      std::erase_if(evidence.samples, [](double sample) {
        return std::isnan(sample) || sample <= 0 || sample >= 1e6;
      });
      if (evidence.samples.empty()) {
        passed.details.add_warnings(
            "not timed: a kernel does not cover this input, or does no work");
        return absl::OkStatus();
      }
      contender.round_medians.push_back(Summarize(evidence.samples).median_seconds());
      std::ranges::copy(evidence.samples, std::back_inserter(contender.samples));
      if (timing.measure_copy_bandwidth())
        benchmark.set_copy_bytes_per_second(evidence.copy_bytes_per_second);
    }
    if (round >= kLeastRounds && watch.Elapsed() > kLeastTime &&
        (watch.Elapsed() > kBenchBudget || std::ranges::all_of(contenders, &Contender::Settled))) {
      break;
    }
  }
  *benchmark.mutable_times() = contenders[0].Times();
  if (contenders.size() > 1) *benchmark.mutable_against() = contenders[1].Times();
  SetWork(trial.problem(), benchmark);
  *passed.details.mutable_benchmark() = std::move(benchmark);
  return absl::OkStatus();
}

}  // namespace assay::kernel_tests
