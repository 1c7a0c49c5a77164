#include "server/kernel_tests/distribution/distribution.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "server/kernel_tests/distribution/findings.h"
#include "server/kernel_tests/distribution/histogram.h"
#include "server/kernel_tests/distribution/parameters.h"

namespace assay::kernel_tests {
namespace {

std::string FlawText(const Draws& draws, const FlawedValue& flawed) {
  if (flawed.flaw == Flaw::kNotFinite) return "is not a finite number";
  if (const auto* law = std::get_if<ops::UniformLaw>(&draws.law.kind)) {
    if (flawed.flaw == Flaw::kIsMax) {
      return fmt::format("equals max, which [{}, {}) excludes even after rounding to {}", law->min,
                         law->max, Name(draws.type.dtype));
    }
    return fmt::format("lies outside [{}, {})", law->min, law->max);
  }
  const int64_t parts = Parts(draws.type.dtype);
  std::array<double, 2> means = {};
  std::array<double, 2> stds = {};
  ReadParameters(draws, flawed.part / parts, 1, means.data(), stds.data());
  const double mean = means[flawed.part % parts];
  if (flawed.flaw == Flaw::kNotTheMean)
    return fmt::format("is not the mean {}, though std is 0", mean);
  return fmt::format("lies {:.3g} standard deviations from the mean {}",
                     std::abs(flawed.value - mean) / stds[0], mean);
}

std::string RangeComplaint(const Draws& draws, const Tally& tally) {
  const FlawedValue& first = *tally.first_flawed;
  const int64_t parts = Parts(draws.type.dtype);
  const std::array<std::string_view, 3> subjects = {"", "the real part of ",
                                                    "the imaginary part of "};
  return fmt::format("{} of {} values cannot occur: in call {}, {}element {} is {}, which {}",
                     Grouped(tally.flawed), Grouped(tally.calls * draws.type.elements() * parts),
                     first.call, subjects[parts - 1 + first.part % parts],
                     ShapeText(Unravel(first.part / parts, draws.type.shape)), first.value,
                     FlawText(draws, first));
}

// Each finding gets an equal share of the false-alarm rate.
v1::Check Conclude(const Findings& findings) {
  v1::Check check;
  std::vector<const Finding*> failed;
  for (const Finding& finding : findings) {
    v1::Statistic& statistic = *check.add_statistics();
    statistic.set_name(std::string(finding.name));
    statistic.set_value(finding.value);
    statistic.set_expected(finding.expected);
    statistic.set_p_value(std::exp(-finding.surprise));
    statistic.set_threshold(kFalseAlarmRate / findings.size());
    if (statistic.p_value() < statistic.threshold()) failed.push_back(&finding);
  }
  check.set_passed(failed.empty());
  if (failed.empty()) return check;

  auto lead = std::ranges::find_if(failed, &Finding::is_cause);
  if (lead == failed.end()) lead = std::ranges::max_element(failed, {}, &Finding::surprise);
  std::string message = (*lead)->complaint;
  failed.erase(lead);
  for (const Finding* other : failed) {
    message += fmt::format("{}{}", other == failed.front() ? "; also failed: " : ", ", other->name);
  }
  check.set_message(message);
  return check;
}

}  // namespace

int CallsToJudge(const TensorType& type) {
  constexpr int64_t kWantedValues = 8192;
  const int64_t values = type.elements() * Parts(type.dtype);
  return values == 0 ? 3 : std::clamp<int64_t>((kWantedValues + values - 1) / values, 3, 256);
}

v1::Check CheckDistribution(const Draws& draws) {
  if (draws.type.elements() == 0) return Conclude({});
  const Tally tally = TakeTally(draws);
  // The order matters: if several failed findings are causes, the first one is reported.
  Findings findings;
  TestFit(Scale(draws.law), tally.cells, findings);
  TestIndependence(draws, tally, findings);
  TestRepeatedRuns(draws, tally, findings);
  TestTies(draws, findings);
  v1::Check check = Conclude(findings);
  *check.mutable_histogram() = MakeHistogram(draws, tally.cells);
  if (tally.flawed > 0) {
    check.set_passed(false);
    check.set_message(RangeComplaint(draws, tally));
  }
  return check;
}

v1::Check CheckSameDistribution(const Draws& first, const Draws& second) {
  Findings findings;
  TestSameFit(Scale(first.law), TakeTally(first).cells, TakeTally(second).cells, findings);
  return Conclude(findings);
}

}  // namespace assay::kernel_tests
