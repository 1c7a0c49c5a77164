#include "server/kernel_tests/distribution/tails.h"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <numeric>
#include <vector>

#include "tensor/simd/vector_math.h"

namespace assay::kernel_tests {
namespace {

struct UpperTail {
  int64_t hits;
  double chance;
};

// Too few hits are treated as too many misses, so that only the upper tail needs a bound.
UpperTail UpperTailOf(const Tested& tested) {
  if (tested.too_many()) return {tested.count.least, tested.chance + kGranularity};
  return {tested.trials - tested.count.most, 1 - tested.chance + kGranularity};
}

}  // namespace

double ChernoffSurprise(int64_t hits, int64_t trials, double chance) {
  const double expected = chance * trials;
  if (hits <= expected) return 0;
  const double misses = trials - hits;
  const double of_misses = misses > 0 ? misses * std::log(misses / (trials - expected)) : 0;
  return std::max(0.0, hits * std::log(hits / expected) + of_misses);
}

double BinomialSurprise(int64_t hits, int64_t trials, double chance) {
  // The exact tail is slow, and matters only near a threshold. Thresholds lie between 20 and 40,
  // and the exact tail is at most sqrt(2 trials) times smaller than Chernoff's bound.
  const double bound = ChernoffSurprise(hits, trials, chance);
  if (bound < 7 || bound > 100) return bound;
  namespace policies = boost::math::policies;
  using Policy = policies::policy<policies::promote_double<false>,
                                  policies::evaluation_error<policies::ignore_error>>;
  const double tail = boost::math::ibeta(static_cast<double>(hits),
                                         static_cast<double>(trials - hits + 1), chance, Policy());
  return tail > 0 ? -std::log(tail) : bound;
}

double Tested::Surprise() const {
  const UpperTail tail = UpperTailOf(*this);
  return AmongTests(BinomialSurprise(tail.hits, trials, tail.chance), 2);
}

bool WorstCount::Offer(const Tested& tested) {
  ++offered_;
  const UpperTail tail = UpperTailOf(tested);
  const double expected = tail.chance * tested.trials;
  const double excess = tail.hits - expected;
  // A shortcut with no logarithm: Chernoff's exponent never exceeds excess^2 / variance.
  if (offered_ > 1 &&
      (excess <= 0 || excess * excess <= chernoff_ * expected * (1 - tail.chance))) {
    return false;
  }
  const double chernoff = ChernoffSurprise(tail.hits, tested.trials, tail.chance);
  if (chernoff <= chernoff_) return false;
  chernoff_ = chernoff;
  worst_ = tested;
  return true;
}

double WorstCount::Surprise() const {
  return offered_ == 0 ? 0 : AmongTests(worst_.Surprise(), offered_);
}

double MeanSurprise(double mean, int64_t trials, std::span<const double> scores,
                    std::span<const double> chances) {
  const double expected = std::inner_product(scores.begin(), scores.end(), chances.begin(), 0.0);
  const auto [least, greatest] = std::ranges::minmax(scores);
  const double excess = mean - expected - kGranularity * (greatest - least);
  if (excess <= 0) return 0;
  double variance = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    variance += chances[i] * (scores[i] - expected) * (scores[i] - expected);
  }
  // Chernoff's bound holds at any tilt, so the search need not be exact. The best tilt is near this
  // first guess, or below it if the tail is long.
  double tilt = std::min(excess / variance, 600 / (greatest - least));
  double best = 0;
  std::vector<double> terms(scores.size());
  for (int attempt = 0; attempt < 24; ++attempt, tilt *= 0.7) {
    for (size_t i = 0; i < scores.size(); ++i) terms[i] = tilt * (scores[i] - expected);
    simd::Exp(terms.data(), std::ssize(terms), terms.data());
    const double moment = std::inner_product(terms.begin(), terms.end(), chances.begin(), 0.0);
    const double surprise = trials * (tilt * excess - std::log(moment));
    if (surprise <= best && (best > 0 || trials * excess * excess < variance)) break;
    best = std::max(best, surprise);
  }
  return best;
}

double AmongTests(double surprise, double tests) {
  return std::max(0.0, surprise - std::log(tests));
}

}  // namespace assay::kernel_tests
