// Tests of how the values are spread, whatever their order.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "server/kernel_tests/distribution/findings.h"

namespace assay::kernel_tests {
namespace {

// The cells in [begin, end), or all the others.
struct Region {
  int begin;
  int end;
  bool outside = false;
};

// Counts the values in any region.
class RegionCounter {
 public:
  explicit RegionCounter(const CellCounts& cells) {
    std::exclusive_scan(cells.low.begin(), cells.low.end(), maybe_below_.begin(), int64_t{0});
    std::exclusive_scan(cells.at.begin(), cells.at.end(), below_.begin(), int64_t{0});
    std::exclusive_scan(cells.high.begin(), cells.high.end(), surely_below_.begin(), int64_t{0});
  }

  int64_t total() const { return below_[kCells]; }

  // Counts the values as the kernel stored them, after rounding.
  int64_t Seen(Region region) const {
    const int64_t inside = below_[region.end] - below_[region.begin];
    return region.outside ? total() - inside : inside;
  }

  // Bounds the count of the exact values that the kernel drew, before rounding.
  Count Drawn(Region region) const {
    const int64_t least =
        std::max<int64_t>(0, surely_below_[region.end] - maybe_below_[region.begin]);
    const int64_t most = maybe_below_[region.end] - surely_below_[region.begin];
    return region.outside ? Count{total() - most, total() - least} : Count{least, most};
  }

 private:
  CellCounts::Counts maybe_below_;
  CellCounts::Counts below_;
  CellCounts::Counts surely_below_;
};

// Narrow bins show spikes and holes, and wide ones a wrong shape.
std::vector<Region> Bins() {
  std::vector<Region> regions;
  for (int width = 1; width <= kCells / 4; width *= 2) {
    const int step = std::max(1, width / 2);
    for (int begin = 0; begin + width <= kCells; begin += step)
      regions.push_back({begin, begin + width});
  }
  return regions;
}

// Each tail, and both together.
std::vector<Region> Tails() {
  std::vector<Region> regions;
  for (int edge = 1; edge <= kMedianEdge; ++edge) {
    regions.push_back({0, edge});
    regions.push_back({kCells - edge, kCells});
    if (edge < kMedianEdge) regions.push_back({edge, kCells - edge, true});
  }
  return regions;
}

const std::vector<Region> kBinRegions = Bins();
const std::vector<Region> kTailRegions = Tails();

std::string RegionText(const Scale& scale, Region region) {
  const std::string begin = scale.Text(region.begin);
  const std::string end = scale.Text(region.end);
  if (region.outside) return fmt::format("below {} or above {}", begin, end);
  if (region.begin == 0) return "below " + end;
  if (region.end == kCells) return "at or above " + begin;
  return fmt::format("between {} and {}", begin, end);
}

Finding TestRegions(std::string_view name, const Scale& scale, const RegionCounter& counter,
                    const std::vector<Region>& regions) {
  WorstCount search;
  Region worst = {};
  for (const Region region : regions) {
    const double inside = scale.ChanceBelow(region.end) - scale.ChanceBelow(region.begin);
    const double chance = region.outside ? 1 - inside : inside;
    if (search.Offer({counter.Drawn(region), counter.total(), chance})) worst = region;
  }
  const int64_t seen = counter.Seen(worst);
  const double expected = search.worst().expected();
  const bool too_many = search.worst().too_many();
  return {name,
          static_cast<double>(seen),
          expected,
          search.Surprise(),
          fmt::format(
              "too {} values lie {}: {} of {}, where about {} should", too_many ? "many" : "few",
              RegionText(scale, worst), Grouped(seen), Grouped(counter.total()),
              expected < 100 ? fmt::format("{:.2g}", expected) : Grouped(std::llround(expected))),
          too_many && seen == counter.total()};
}

// The mean of the values' distances from the median, or of their squares, measured in cells.
struct Moment {
  double seen = 0;
  double expected = 0;
  double surprise = 0;
};

Moment TestMoment(const Scale& scale, const RegionCounter& counter, bool squared) {
  const auto total = static_cast<double>(counter.total());
  std::array<double, kCells> scores;
  std::array<double, kCells> chances;
  Moment moment;
  for (int cell = 0; cell < kCells; ++cell) {
    const double distance = cell + 0.5 - kMedianEdge;
    scores[cell] = squared ? distance * distance : distance;
    chances[cell] = scale.ChanceBelow(cell + 1) - scale.ChanceBelow(cell);
    moment.seen += scores[cell] * counter.Seen({cell, cell + 1}) / total;
    moment.expected += scores[cell] * chances[cell];
  }
  // Bounds the mean score. Going outward from the cell with the least score, each edge adds its
  // rise in score for every value that lies beyond it.
  const int start = squared ? kMedianEdge : 0;
  double least = scores[start];
  double most = scores[start];
  for (int edge = start + 1; edge < kCells; ++edge) {
    const Count beyond = counter.Drawn({squared ? kCells - edge : 0, edge, true});
    const double step = (scores[edge] - scores[edge - 1]) / total;
    least += step * beyond.least;
    most += step * beyond.most;
  }
  const bool too_low = most < moment.expected;
  if (too_low) std::ranges::transform(scores, scores.begin(), std::negate());
  moment.surprise =
      AmongTests(MeanSurprise(too_low ? -most : least, counter.total(), scores, chances), 2);
  return moment;
}

}  // namespace

void TestFit(const Scale& scale, const CellCounts& cells, Findings& findings) {
  const RegionCounter counter(cells);
  if (counter.total() == 0) return;
  findings.push_back(TestRegions("fit", scale, counter, kBinRegions));
  findings.push_back(TestRegions("tails", scale, counter, kTailRegions));

  const Moment mean = TestMoment(scale, counter, false);
  const std::string values = Counted(counter.total(), "value");
  findings.push_back({"mean", scale.At(kMedianEdge + mean.seen), scale.At(kMedianEdge),
                      mean.surprise,
                      fmt::format("the mean of {} is {}, where it should be {}", values,
                                  scale.Text(kMedianEdge + mean.seen), scale.Text(kMedianEdge))});
  const Moment square = TestMoment(scale, counter, true);
  const double ratio = square.seen / square.expected;
  findings.push_back(
      {"spread", std::sqrt(square.seen) * scale.cell_width(),
       std::sqrt(square.expected) * scale.cell_width(), square.surprise,
       fmt::format("{} spread {:.3g} times as far from the right mean as they should "
                   "({:.3g} times the variance)",
                   values, std::sqrt(ratio), ratio)});
}

void TestSameFit(const Scale& scale, const CellCounts& first, const CellCounts& second,
                 Findings& findings) {
  const std::array counters = {RegionCounter(first), RegionCounter(second)};
  if (counters[0].total() == 0 || counters[1].total() == 0) return;
  double surprise = 0;
  Region worst = {0, kMedianEdge};
  for (const auto* regions : {&kBinRegions, &kTailRegions}) {
    for (const Region region : *regions) {
      for (const int side : {0, 1}) {
        // Given the sum of the two counts, each is hypergeometric, and Chernoff's bound holds.
        const int64_t hits = counters[side].Drawn(region).least;
        const double share =
            1.0 * counters[side].total() / (counters[0].total() + counters[1].total());
        const int64_t others = counters[1 - side].Drawn(region).most +
                               static_cast<int64_t>(2 * kGranularity * counters[1 - side].total());
        const double candidate = ChernoffSurprise(hits, hits + others, share);
        if (candidate > surprise) worst = region;
        surprise = std::max(surprise, candidate);
      }
    }
  }
  const auto share = [&](int side) {
    return 1.0 * counters[side].Seen(worst) / counters[side].total();
  };
  findings.push_back(
      {"same_fit", share(1), share(0),
       AmongTests(surprise, 2.0 * (kBinRegions.size() + kTailRegions.size())),
       fmt::format("{:.3g}% of the first device's values lie {}, but {:.3g}% of the second's",
                   100 * share(0), RegionText(scale, worst), 100 * share(1))});
}

}  // namespace assay::kernel_tests
