#include "server/kernel_tests/distribution/placer.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "server/kernel_tests/distribution/cells.h"
#include "server/kernel_tests/distribution/tails.h"
#include "tensor/float_grid.h"

namespace assay::kernel_tests {
namespace {

struct Placement {
  int low = kCells;
  int at = kCells;
  int high = kCells;
  Flaw flaw = Flaw::kNone;
};

UniformMap MapUniform(const ops::UniformLaw& law, DType dtype, const DrawRounding& rounding) {
  UniformMap map = {law};
  const double min = law.min / 2;
  const double max = law.max / 2;
  map.scale = kCells / (max - min);
  const double magnitude = std::max(std::abs(law.min), std::abs(law.max));
  const double error = rounding.Arithmetic(magnitude) / 2 + kGranularity / 2 * (max - min);

  // A kernel may draw again when a value rounds out of the range. Its draws are then uniform on a
  // narrower range, which still reaches from the least representable value to halfway past the
  // greatest.
  const double least = ValueOfOrdinal(dtype, OrdinalAtOrAbove(dtype, law.min));
  const int64_t end = OrdinalAtOrAbove(dtype, law.max);
  const double greatest = ValueOfOrdinal(dtype, end - 1);
  const double next = std::min(ValueOfOrdinal(dtype, end), rounding.stored.greatest);
  const double inner_min = least / 2 + error;
  const double inner_max = std::min(max, greatest / 4 + next / 4) - error;
  const double inner_width = inner_max - inner_min;
  if (!(inner_width > 0x1p-1000)) return map;

  map.low_origin = inner_min + error;
  map.low_scale = kCells / (max - inner_min);
  map.high_scale = kCells / (inner_max - min);
  map.high_offset = error * map.high_scale;
  const double gap = std::max(rounding.Gap(magnitude), rounding.Gap(0));
  map.commonest_chance = (max - min - inner_width + gap + 2 * error) / inner_width;
  return map;
}

Flaw UniformFlaw(const ops::UniformLaw& law, double value) {
  if (!std::isfinite(value)) return Flaw::kNotFinite;
  return value == law.max ? Flaw::kIsMax : Flaw::kOutside;
}

double NormalSlack(const DrawRounding& rounding, double value, double mean) {
  return rounding.Gap(value) / 2 + rounding.Arithmetic(std::max(std::abs(value), std::abs(mean)));
}

Placement PlaceUnusualNormal(const DrawRounding& rounding, double value, double mean, double std) {
  if (std == 0) {
    const bool same = value == mean || (std::isnan(value) && std::isnan(mean));
    return {.flaw = same ? Flaw::kNone : Flaw::kNotTheMean};
  }
  if (!std::isfinite(mean) || !std::isfinite(std)) return {};
  if (std::isnan(value)) return {.flaw = Flaw::kNotFinite};

  // An infinity may come from any draw that overflows, either in std * z or in adding the mean.
  const double finite = std::clamp(value, -rounding.stored.greatest, rounding.stored.greatest);
  double z = (finite / 2 - mean / 2) / std * 2;
  const double slack = NormalSlack(rounding, finite, mean) / std + kDrawError;
  if (std::isinf(value))
    z = std::copysign(std::min(std::abs(z), rounding.stored.greatest / std), value);
  if (std::abs(z) - slack > kFarthestDraw) {
    return {.flaw = std::isinf(value) ? Flaw::kNotFinite : Flaw::kFarOut};
  }
  const auto cell = [](double at) {
    return static_cast<int>(
        std::min(std::max(0.0, at / Scale::kNormalCellWidth + kMedianEdge), kCells - 1.0));
  };
  if (std::isinf(slack)) return {0, cell(z), kCells - 1};
  return {cell(std::min(z - slack, value < finite ? value : z)), cell(z),
          cell(std::max(z + slack, value > finite ? value : z))};
}

}  // namespace

DrawRounding::DrawRounding(DType dtype) : stored(FormatOf(dtype)) {
  const FloatFormat& computed =
      FormatOf(RealOf(dtype) == DType::kFloat64 ? dtype : DType::kFloat32);
  relative = 4 * computed.unit_roundoff;
  absolute = 16 * computed.least_normal;
}

double DrawRounding::Gap(double value) const {
  if (value == 0) return 2 * stored.least_normal;
  const auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(value) & 0x7ff0000000000000);
  return std::max(binade * (2 * stored.unit_roundoff), stored.least_subnormal);
}

Placer::Placer(const ops::Law& law, DType dtype)
    : rounding_(dtype), quartile_(Scale(law).quartile()) {
  if (const auto* range = std::get_if<ops::UniformLaw>(&law.kind))
    uniform_ = MapUniform(*range, dtype, rounding_);
}

void Placer::Place(const ValueBlock& block, PlacedBlock& placed) const {
  if (uniform_) {
    FindUniformCells(*uniform_, rounding_, block, placed);
  } else {
    FindNormalCells(rounding_, block, placed);
  }
  for (int64_t i = 0; i < block.count; ++i) {
    if (placed.at[i] >= 0) [[likely]]
      continue;
    const Placement placement =
        uniform_ ? Placement{.flaw = UniformFlaw(uniform_->law, block.values[i])}
                 : PlaceUnusualNormal(rounding_, block.values[i], block.means[i], block.stds[i]);
    placed.low[i] = placement.low;
    placed.at[i] = placement.at;
    placed.high[i] = placement.high;
    placed.flaws[i] = placement.flaw;
  }
  FindCoins(quartile_, block.count, placed);
}

double Placer::CommonestChance(double mean, double std) const {
  if (uniform_) return uniform_->commonest_chance;
  if (!(std > 0) || !(std::abs(mean) + kFarthestDraw * std < rounding_.stored.greatest)) return 1;
  // The density is below 0.4, and falls faster than the gaps between values grow.
  const double slack = std::max(NormalSlack(rounding_, 2 * (std::abs(mean) + std), mean),
                                NormalSlack(rounding_, 0, mean));
  return 0.8 * slack / std + kGranularity;
}

}  // namespace assay::kernel_tests
