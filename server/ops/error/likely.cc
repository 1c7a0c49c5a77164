#include "server/ops/error/likely.h"

namespace assay::ops {
namespace {

// Each is rounded up from its derivation, in which a rounding has the deviation u|result|/√3.
// The line gives 1/3, or 1/√3 if the accumulator is at its final size all along.
constexpr double kLine = 0.4;
constexpr double kLevel = 0.6;
// The bridge's largest mode gives 1/(π√3).
constexpr double kBridge = 0.25;

// The root of the sum of the terms' squared distances from their mean.
double ScatterOf(Terms terms) {
  return std::sqrt(std::max(terms.squares - terms.sum * terms.sum / terms.count, 0.0));
}

// The last rounding's reach, as a multiple of the terms' standard deviation.
double CoarsenessOf(const ErrorModel& model, Terms terms) {
  const double reach = model.sum_unit * std::abs(terms.sum);
  return reach == 0 ? 0 : reach * std::sqrt(terms.count) / ScatterOf(terms);
}

// Once the terms differ by less than the sum's last place, they all round the same way.
double DriftOf(const ErrorModel& model, Terms terms, double more_bias = 0) {
  const double bias = std::min(0.5, 0.12 * CoarsenessOf(model, terms) + more_bias);
  return bias * terms.count * model.sum_unit * std::abs(terms.sum);
}

double ChanceOf(const ErrorModel& model, Terms terms, double line) {
  return model.sum_unit * std::sqrt(terms.count) *
         (kBridge * model.luck.tail * ScatterOf(terms) +
          line * model.luck.deviations * std::abs(terms.sum));
}

}  // namespace

Inexact LikelySum(const ErrorModel& model, Terms terms) {
  const double chance = ChanceOf(model, terms, kLine);
  return {terms.sum, chance + DriftOf(model, terms), chance};
}

Inexact LikelyRunningSum(const ErrorModel& model, Terms terms) {
  const double chance = ChanceOf(model, terms, kLevel);
  // Where the dtype's steps are as coarse as the scatter, many terms are one value that lies next
  // to the mean. Their pull on it is rounded away every time.
  const double stalled =
      0.4 * model.storage_unit / model.sum_unit * CoarsenessOf(model, terms) / terms.count;
  return {terms.sum, chance + DriftOf(model, terms, stalled), chance};
}

Inexact LikelySumOfSquares(const ErrorModel& model, Terms terms) {
  const double chance = ChanceOf(model, terms, kLine);
  // Their density has a pole at 0, so rounding down wins by the root of the coarseness.
  const double pole = 0.1 * std::sqrt(CoarsenessOf(model, terms));
  return {terms.sum, chance + DriftOf(model, terms, pole), chance};
}

Inexact LikelyDenominator(const ErrorModel& model, double count, double squares, double lost) {
  // One early term may be most of the sum.
  const double chance = kLevel * model.luck.deviations * model.sum_unit * std::sqrt(count);
  // The online form rescales its sum at each new maximum, or at each level of a tree.
  const double rescaling = std::log2(count) * model.Function();
  return {1, chance + DriftOf(model, {count, 1, squares}) + lost + rescaling, chance};
}

LikelyDot::LikelyDot(const ErrorModel& model, double count)
    : worst_(count * model.sum_unit),
      // A truncation loses up to u of the accumulator on average. A bridge's mean has the deviation
      // 1/√12.
      chance_per_norm_(model.sum_unit * std::sqrt(count) * kBridge * model.luck.tail +
                       worst_ / 8 * model.luck.deviations / std::sqrt(12.0)),
      chance_per_value_(model.sum_unit * std::sqrt(count) * kLine * model.luck.deviations) {}

}  // namespace assay::ops
