#include "server/kernel_tests/distribution/scale.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace assay::kernel_tests {
namespace {

template <typename Below>
std::array<double, kCells + 1> EdgeChances(Below below) {
  std::array<double, kCells + 1> chances = {};
  for (int edge = 1; edge < kCells; ++edge) chances[edge] = below(edge);
  chances[kCells] = 1;
  return chances;
}

}  // namespace

double StandardNormalBelow(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

Scale::Scale(const ops::Law& law) : is_normal_(std::holds_alternative<ops::NormalLaw>(law.kind)) {
  static const auto uniform = EdgeChances([](double edge) { return edge / kCells; });
  static const auto normal = EdgeChances(
      [](double edge) { return StandardNormalBelow((edge - kMedianEdge) * kNormalCellWidth); });
  below_ = is_normal_ ? &normal : &uniform;
  if (const auto* range = std::get_if<ops::UniformLaw>(&law.kind)) {
    median_ = range->min / 2 + range->max / 2;
    cell_width_ = range->max / kCells - range->min / kCells;
  }
}

std::string Scale::Text(double edge) const {
  if (is_normal_) return edge == kMedianEdge ? "0 std" : fmt::format("{:+.3g} std", At(edge));
  // Enough digits to tell the cells of a narrow, far-off range apart.
  const double digits = 1 + std::log10(kCells + std::abs(median_) / cell_width_);
  return fmt::format("{:.{}g}", At(edge), static_cast<int>(std::min(17.0, digits)));
}

}  // namespace assay::kernel_tests
