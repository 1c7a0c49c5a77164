// Bounds on the chance of an extreme count or sum. All hold at any sample size, and all are given
// as a surprise: minus the logarithm of the bound, which does not underflow.
#ifndef ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_TAILS_H_
#define ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_TAILS_H_

#include <cstdint>
#include <span>

namespace assay::kernel_tests {

// How far any event's probability may be off in a generator that draws 23 bits at a time. It is
// what lets the tails of such a normal generator end near 5 standard deviations.
inline constexpr double kGranularity = 0x1p-21;

// A count that rounding leaves known only within limits.
struct Count {
  int64_t least;
  int64_t most;
};

// The surprise of at least `hits` hits in `trials` trials, by Chernoff's bound.
double ChernoffSurprise(int64_t hits, int64_t trials, double chance);
// The same, but from the exact binomial tail wherever that could decide a verdict.
double BinomialSurprise(int64_t hits, int64_t trials, double chance);

// A count to be tested against Binomial(trials, chance), for being too high or too low.
struct Tested {
  Count count;
  int64_t trials;
  double chance;

  double expected() const { return chance * static_cast<double>(trials); }
  bool too_many() const { return static_cast<double>(count.least) > expected(); }
  double Surprise() const;
};

// Finds the most surprising of many counts, with few logarithms.
class WorstCount {
 public:
  // Returns whether `tested` is the worst so far.
  bool Offer(const Tested& tested);
  const Tested& worst() const { return worst_; }
  // The worst count's surprise, corrected for the number of counts offered.
  double Surprise() const;

 private:
  Tested worst_ = {};
  double chernoff_ = -1;
  int64_t offered_ = 0;
};

// The surprise of a mean of at least `mean` over `trials` draws, where a draw is `scores[i]` with
// chance `chances[i]`.
double MeanSurprise(double mean, int64_t trials, std::span<const double> scores,
                    std::span<const double> chances);

// Corrects a surprise for being the worst of `tests` tests, by the union bound.
double AmongTests(double surprise, double tests);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_TAILS_H_
