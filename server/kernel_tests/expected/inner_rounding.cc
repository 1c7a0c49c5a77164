#include "server/kernel_tests/expected/inner_rounding.h"

#include <algorithm>
#include <cmath>

namespace assay::kernel_tests {

std::vector<double> MeasureInnerRounding(const ops::Input& nearest, const ops::Input& upward,
                                         const ops::Input& downward, double terms) {
  const int64_t parts = Parts(nearest.type().dtype);
  const auto* middle = reinterpret_cast<const double*>(nearest.held());
  const auto* above = reinterpret_cast<const double*>(upward.held());
  const auto* below = reinterpret_cast<const double*>(downward.held());
  std::vector<double> moves(nearest.type().elements());
  for (int64_t i = 0; i < std::ssize(moves) * parts; ++i) {
    const double up = above[i] - middle[i];
    const double down = below[i] - middle[i];
    // In a long sum, directed roundings pile up as those of a kernel do not. That part has opposite
    // signs in the two, so it counts only by its root.
    const double move = std::max(std::abs(up + down), std::abs(up - down) / (2 * std::sqrt(terms)));
    if (std::isfinite(move)) moves[i / parts] += move * 0x1p53;
  }
  return moves;
}

void WidenForInnerRounding(std::span<const double> moves, std::span<const double> scales,
                           double roundoff, std::span<double> bounds) {
  // More is a jump, as `rint` makes, or would leave nothing of a float32.
  constexpr double kMostGain = 0x1p20;
  double gain = 0;
  bool is_covered = true;
  for (size_t i = 0; i < moves.size(); ++i) {
    if (!std::isfinite(scales[i]) || moves[i] >= kMostGain * scales[i]) continue;
    gain = std::max(gain, moves[i] / scales[i]);
    is_covered &= 4 * roundoff * moves[i] <= bounds[i];
  }
  // One element's roundings may cancel by chance, so each is given the gain of the worst.
  for (size_t i = 0; i < moves.size() && !is_covered; ++i) {
    if (std::isfinite(scales[i])) bounds[i] = std::max(bounds[i], 8 * roundoff * gain * scales[i]);
  }
}

}  // namespace assay::kernel_tests
