// What rounding is likely to do to a long sum, after Higham and Mary (2019).
//
// Each addition is off by at most u times its result, at random. If the terms are drawn alike and
// their order does not depend on their values, the partial sums follow a straight line to the
// total, plus a Brownian bridge. So the serial order is the worst, and its error has three parts: a
// normal one from the line, one with exponential tails from the bridge, and a drift wherever
// roundings have a bias.
#ifndef ASSAY_SERVER_OPS_ERROR_LIKELY_H_
#define ASSAY_SERVER_OPS_ERROR_LIKELY_H_

#include <algorithm>
#include <cmath>

#include "server/ops/error/model.h"

namespace assay::ops {

inline Inexact Tighter(Inexact worst, Inexact likely) {
  return likely.error < worst.error ? likely : worst;
}

struct Terms {
  double count;
  double sum;
  double squares;
};

// Each gives the sum, and the error of its additions alone.
Inexact LikelySum(const ErrorModel& model, Terms terms);
// The same for a sum that is kept as a running mean.
Inexact LikelyRunningSum(const ErrorModel& model, Terms terms);
// Here the terms are themselves squares, so many of them are too small to count.
Inexact LikelySumOfSquares(const ErrorModel& model, Terms terms);

// The error, relative to their sum, of adding up the exponentials of a softmax. The arguments are
// in terms of the probabilities, and `lost` is the sum of `LostProbability` over them.
Inexact LikelyDenominator(const ErrorModel& model, double count, double squares, double lost);
inline double LostProbability(const ErrorModel& model, double p) {
  return p < 4 * model.sum_unit ? p : 0;
}

// The additions of a dot product, which tensor cores may do. They cut each product off below the
// accumulator's last place, and truncate the accumulator once in 16 terms, or in 8 before Hopper.
class LikelyDot {
 public:
  LikelyDot(const ErrorModel& model, double count);

  // `norm` is the root of the sum of the terms' squares. `one_sided` is 1 if the terms share their
  // sign, and 0 if the signs are even.
  Inexact Of(double value, double norm, double one_sided) const {
    const double chance = chance_per_norm_ * norm + chance_per_value_ * std::abs(value);
    return {value, chance + (1.0 / 16 + one_sided / 2) * worst_ * std::abs(value), chance};
  }

  // For terms whose mean is `ratio` times their root mean square.
  static double OneSidedness(double ratio) { return std::min(1.0, 1.25 * std::abs(ratio)); }

 private:
  double worst_;
  double chance_per_norm_;
  double chance_per_value_;
};

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_ERROR_LIKELY_H_
