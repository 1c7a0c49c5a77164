#include "server/ops/sweep/values.h"

#include <algorithm>
#include <bit>

namespace assay::ops {

using Where = Fill::Sprinkle::Where;

Values Plain(DType dtype) {
  if (IsInexact(dtype)) return {};
  return {"", {Fill::Integers{LimitsOf(dtype).least, LimitsOf(dtype).greatest}}};
}

Values Positive() { return {"positive", {Fill::Uniform{0.25, 0.75}}}; }

Values Negative(DType dtype) {
  if (IsInexact(dtype)) return {"negative", {Fill::Uniform{-9, -1}}};
  if (LimitsOf(dtype).least == 0) return {"zeros", {Fill::Integers{0, 0}}};
  return {"negative", {Fill::Integers{LimitsOf(dtype).least, -1}}};
}

Values SmallIntegers(DType dtype) {
  if (IsInexact(dtype)) return {"small_integers", {Fill::Integers{-3, 3}}};
  const IntegerLimits limits = LimitsOf(dtype);
  return {
      "small_integers",
      {Fill::Integers{std::max<int64_t>(limits.least, -3), std::min<int64_t>(limits.greatest, 3)}}};
}

Values NearLimit(DType dtype) {
  const int64_t greatest = LimitsOf(dtype).greatest;
  return {"near_limit", {Fill::Integers{greatest - 40, greatest}}};
}

Values Spread(std::string name, DType dtype, double low, double high) {
  const FloatFormat& format = FormatOf(dtype);
  return {
      std::move(name),
      {Fill::Magnitudes{std::max(low, format.least_subnormal), std::min(high, format.greatest)}}};
}

Values Extremes(DType dtype) { return Spread("extremes", dtype, 0, kInf); }

Values Tiny(DType dtype) { return Spread("tiny", dtype, 0, 64 * FormatOf(dtype).least_normal); }

Values LargeMean(DType dtype) {
  switch (dtype) {
    case DType::kBFloat16:
      return {"large_mean", {Fill::Normal{230, 0.5}}};
    case DType::kFloat16:
      return {"large_mean", {Fill::Normal{1800, 1}}};
    case DType::kFloat32:
      return {"large_mean", {Fill::Normal{3000, 1}}};
    default:
      return {"large_mean", {Fill::Normal{1e7, 1}}};
  }
}

Values Sprinkled(std::string name, Fill base, std::vector<double> values, Where where,
                 double fraction) {
  base.sprinkle = {std::move(values), where, fraction};
  return {std::move(name), std::move(base)};
}

Values Specials(DType dtype) {
  const FloatFormat& format = FormatOf(dtype);
  // CUDA's own NaN has every bit set, and turns into a zero if it is rounded like a number.
  // The one that x86 makes has its sign bit set, which code that compares bits takes for negative.
  const auto full_nan = std::bit_cast<double>(~uint64_t{0} >> 1);
  return Sprinkled("specials", {},
                   {0.0, -0.0, 1, -1, kInf, -kInf, kNan, -kNan, full_nan, format.greatest,
                    -format.greatest, format.least_normal, -format.least_subnormal},
                   Where::kAnywhere, 0.6);
}

std::vector<Values> Spikes(double height) {
  return {Sprinkled("spike_at_end", {}, {height}, Where::kRowEnd, 0.0005),
          Sprinkled("spike", {}, {height}, Where::kOncePerRow)};
}

std::vector<Values> NonFiniteRows() {
  return {Sprinkled("one_nan", {}, {kNan, -kNan}, Where::kOncePerRow),
          Sprinkled("one_infinity", {}, {kInf, -kInf}, Where::kOncePerRow),
          Sprinkled("non_finite", {}, {kInf, -kInf, kNan}, Where::kAnywhere, 0.04)};
}

Values NanAnywhere() { return Sprinkled("some_nan", {}, {kNan, -kNan}, Where::kAnywhere, 0.01); }

Values TinySpread() { return {"tiny_spread", {Fill::Normal{0, 3e-3}}}; }

std::vector<Values> HardToNormalize(DType dtype) {
  // Values up to `top` have squares that overflow float16, but cubes that fit float32, as a
  // gradient may need.
  const double top = dtype == DType::kFloat16 ? 3e4 : 1e10;
  return {LargeMean(dtype),
          TinySpread(),
          Negative(dtype),
          Positive(),
          {"huge", {Fill::Uniform{-top, top}}},
          {"zeros", {Fill::Constant{int64_t{0}}}},
          {"constant", {Fill::Constant{int64_t{3}}}},
          NanAnywhere()};
}

std::vector<Values> HardLogits(DType dtype) {
  const double top = FormatOf(dtype).greatest / 4;
  return {{"large_logits", {Fill::Normal{0, 60}}},
          // Without the true maximum taken off, these overflow or vanish, in float64 too.
          {"far_above_zero", {Fill::Uniform{800, 816}}},
          {"far_below_zero", {Fill::Uniform{-816, -800}}},
          {"lowest", {Fill::Uniform{-top, -top / 2}}},
          {"rising", {Fill::Default{}, 40}},
          SmallIntegers(dtype),
          Spread("extremes", dtype, 1, top),
          Sprinkled("tall_spike", {}, {1000}, Where::kOncePerRow),
          Sprinkled("masked_start", {}, {-kInf}, Where::kRowStart, 1),
          Sprinkled("masked_end", {}, {-kInf}, Where::kRowEnd, 1),
          Sprinkled("one_masked", {}, {-kInf}, Where::kOncePerRow)};
}

std::vector<Values> ActivationRanges(DType dtype) {
  return {Spread("near_zero", dtype, 1e-9, 0.1),
          {"within_6", {Fill::Uniform{-6, 6}}},
          {"within_25", {Fill::Uniform{-25, 25}}},
          {"within_120", {Fill::Uniform{-120, 120}}},
          {"within_800", {Fill::Uniform{-800, 800}}},
          SmallIntegers(dtype),
          Tiny(dtype)};
}

std::vector<Values> BitPatterns(DType dtype) {
  if (!IsInexact(dtype)) return {SmallIntegers(dtype)};
  return {Specials(dtype), Extremes(dtype), Tiny(dtype)};
}

}  // namespace assay::ops
