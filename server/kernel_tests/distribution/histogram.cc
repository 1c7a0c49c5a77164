#include "server/kernel_tests/distribution/histogram.h"

#include <numeric>

#include "server/kernel_tests/distribution/parameters.h"
#include "tensor/float_grid.h"

namespace assay::kernel_tests {
namespace {

// The least number that rounds, to nearest, to `value` or above.
double RoundingEdge(DType dtype, double value) {
  const int64_t ordinal = OrdinalAtOrAbove(dtype, value);
  if (ordinal < OrdinalAtOrAbove(dtype, -FormatOf(dtype).greatest)) return value;
  return ValueOfOrdinal(dtype, ordinal - 1) / 2 + ValueOfOrdinal(dtype, ordinal) / 2;
}

// The chance that a stored value is below `edge`, if the kernel rounds to nearest and clamps.
// Rounding matters here, because a coarse dtype fills equal bins unequally.
double ChanceSeenBelow(const Draws& draws, const Scale& scale, int edge) {
  const DType dtype = draws.type.dtype;
  if (const auto* law = std::get_if<ops::UniformLaw>(&draws.law.kind)) {
    const int64_t ordinal = OrdinalAtOrAbove(dtype, scale.At(edge));
    if (ordinal <= OrdinalAtOrAbove(dtype, law->min)) return 0;
    if (ordinal >= OrdinalAtOrAbove(dtype, law->max)) return 1;
    return (RoundingEdge(dtype, scale.At(edge)) / 2 - law->min / 2) / (law->max / 2 - law->min / 2);
  }
  if (!HasOneDistribution(draws) || IsComplex(dtype)) return scale.ChanceBelow(edge);
  double mean = 0;
  double std = 0;
  ReadParameters(draws, 0, 1, &mean, &std);
  return StandardNormalBelow((RoundingEdge(dtype, mean + std * scale.At(edge)) - mean) / std);
}

}  // namespace

v1::Histogram MakeHistogram(const Draws& draws, const CellCounts& cells) {
  const Scale scale(draws.law);
  const auto seen = [&](int begin, int end) {
    return std::accumulate(cells.at.begin() + begin, cells.at.begin() + end, int64_t{0});
  };
  const int64_t total = seen(0, kCells);
  v1::Histogram histogram;
  if (total == 0) return histogram;

  const int bins = scale.is_normal() ? 40 : 32;
  const int width = scale.is_normal() ? 16 : kCells / bins;
  const int first = kMedianEdge - bins / 2 * width;
  histogram.add_edges(scale.At(first));
  double below = 0;
  for (int bin = 0; bin < bins; ++bin) {
    const int end = first + (bin + 1) * width;
    const bool is_last = bin == bins - 1;
    const double below_end = is_last ? 1 : ChanceSeenBelow(draws, scale, end);
    histogram.add_edges(scale.At(end));
    histogram.add_observed(seen(bin == 0 ? 0 : end - width, is_last ? kCells : end));
    histogram.add_expected((below_end - below) * total);
    below = below_end;
  }
  return histogram;
}

}  // namespace assay::kernel_tests
