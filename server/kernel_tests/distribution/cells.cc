#include "server/kernel_tests/distribution/cells.h"

#include "tensor/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/kernel_tests/distribution/cells.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file again for each instruction set.
#include "tensor/simd/loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::kernel_tests::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using simd::HWY_NAMESPACE::ForEachVector;

// The vector form of DrawRounding::Gap.
template <typename D>
HWY_INLINE hn::Vec<D> Gaps(D d, const FloatFormat& format, hn::Vec<D> value) {
  const auto binade = And(value, hn::Inf(d));
  const auto gap =
      Max(Mul(binade, Set(d, 2 * format.unit_roundoff)), Set(d, format.least_subnormal));
  return IfThenElse(Eq(value, Zero(d)), Set(d, 2 * format.least_normal), gap);
}

// Stores cell 0 for a NaN position, and -1 for a lane that is not `usual`.
template <typename D>
HWY_INLINE void StoreCells(D d, hn::Mask<D> usual, hn::Vec<D> position, int32_t* cells) {
  const auto cell = Min(IfThenElseZero(Gt(position, Zero(d)), position), Set(d, kCells - 1));
  const hn::Rebind<int32_t, D> di;
  StoreU(DemoteTo(di, IfThenElse(usual, cell, Set(d, -1))), di, cells);
}

void FindUniformCells(const UniformMap& map, const DrawRounding& rounding, const ValueBlock& block,
                      PlacedBlock& placed) {
  ForEachVector<double>(block.count, [&](auto d, int64_t i) HWY_ATTR {
    const auto value = LoadU(d, &block.values[i]);
    const auto inside = And(Ge(value, Set(d, map.law.min)), Lt(value, Set(d, map.law.max)));
    const auto half = Mul(value, Set(d, 0.5));
    const auto gap = Gaps(d, rounding.stored, value);
    const auto from_min = Sub(half, Set(d, map.law.min / 2));
    // The exact value was at most half a gap below the stored one, or, if the kernel rounds down,
    // at most a whole gap above it.
    const auto least = Sub(Sub(half, Mul(gap, Set(d, 0.25))), Set(d, map.low_origin));
    const auto most = Add(from_min, Mul(gap, Set(d, 0.5)));
    StoreCells(d, inside, Mul(least, Set(d, map.low_scale)), &placed.low[i]);
    // A value on an edge belongs to the cell above it, however the product rounds.
    StoreCells(d, inside, Add(Mul(from_min, Set(d, map.scale)), Set(d, 1e-9)), &placed.at[i]);
    StoreCells(d, inside, Add(Mul(most, Set(d, map.high_scale)), Set(d, map.high_offset)),
               &placed.high[i]);
  });
}

void FindNormalCells(const DrawRounding& rounding, const ValueBlock& block, PlacedBlock& placed) {
  constexpr double kCellsPerStd = 1 / Scale::kNormalCellWidth;
  ForEachVector<double>(block.count, [&](auto d, int64_t i) HWY_ATTR {
    const auto value = LoadU(d, &block.values[i]);
    const auto mean = LoadU(d, &block.means[i]);
    const auto scale = Div(Set(d, kCellsPerStd), LoadU(d, &block.stds[i]));
    const auto distance = Mul(Sub(value, mean), scale);
    const auto arithmetic =
        Add(Mul(Max(Abs(value), Abs(mean)), Set(d, rounding.relative)), Set(d, rounding.absolute));
    const auto error = Add(Mul(Gaps(d, rounding.stored, value), Set(d, 0.5)), arithmetic);
    const auto slack = Add(Mul(error, scale), Set(d, kDrawError * kCellsPerStd));
    // `usual` is also false for a std of 0, and for anything that is not finite.
    const auto usual = And(Lt(Add(Abs(distance), slack), Set(d, kFarthestDraw * kCellsPerStd)),
                           Gt(scale, Zero(d)));
    const auto at = Add(distance, Set(d, kMedianEdge));
    StoreCells(d, usual, Sub(at, slack), &placed.low[i]);
    StoreCells(d, usual, at, &placed.at[i]);
    StoreCells(d, usual, Add(at, slack), &placed.high[i]);
  });
}

void FindCoins(int quartile, int64_t count, PlacedBlock& placed) {
  ForEachVector<int32_t>(count, [&](auto d, int64_t i) HWY_ATTR {
    const auto low = LoadU(d, &placed.low[i]);
    const auto at = LoadU(d, &placed.at[i]);
    const auto high = LoadU(d, &placed.high[i]);
    const auto reaches = [&](auto cell, int edge) HWY_ATTR { return Gt(cell, Set(d, edge - 1)); };
    const auto crosses = [&](int edge)
                             HWY_ATTR { return Xor(reaches(low, edge), reaches(high, edge)); };
    const int first = kMedianEdge - quartile;
    const int third = kMedianEdge + quartile;
    const auto above = IfThenElseZero(reaches(at, kMedianEdge), Set(d, 1));
    const auto side_known = IfThenZeroElse(crosses(kMedianEdge), Set(d, 1 << 8));
    const auto outside =
        IfThenZeroElse(Xor(reaches(low, first), reaches(low, third)), Set(d, 1 << 16));
    const auto size_known = IfThenZeroElse(Or(crosses(first), crosses(third)), Set(d, 1 << 24));
    const auto coins = Or(Or(above, side_known), Or(outside, size_known));
    StoreU(IfThenZeroElse(reaches(at, kCells), coins), d, &placed.coins[i]);
  });
}

}  // namespace assay::kernel_tests::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay::kernel_tests {

void FindUniformCells(const UniformMap& map, const DrawRounding& rounding, const ValueBlock& block,
                      PlacedBlock& placed) {
  ASSAY_SIMD(FindUniformCells)(map, rounding, block, placed);
}

void FindNormalCells(const DrawRounding& rounding, const ValueBlock& block, PlacedBlock& placed) {
  ASSAY_SIMD(FindNormalCells)(rounding, block, placed);
}

void FindCoins(int quartile, int64_t count, PlacedBlock& placed) {
  ASSAY_SIMD(FindCoins)(quartile, count, placed);
}

}  // namespace assay::kernel_tests
#endif
