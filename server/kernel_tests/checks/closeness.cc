#include "server/kernel_tests/checks/closeness.h"

#include <algorithm>
#include <cmath>

#include "tensor/convert.h"

namespace assay::kernel_tests {
namespace {

FixedTolerance TorchDefaults(DType dtype) {
  if (!IsInexact(dtype) || IsFloat8(dtype)) return {0, 0};
  if (dtype == DType::kFloat16) return {1e-3, 1e-5};
  if (dtype == DType::kBFloat16) return {1.6e-2, 1e-5};
  return RealOf(dtype) == DType::kFloat32 ? FixedTolerance{1.3e-6, 1e-5}
                                          : FixedTolerance{1e-7, 1e-7};
}

double PartError(DType dtype, double got, double expected, double bound, bool rounding) {
  if (std::isnan(expected)) return std::isnan(got) ? 0 : INFINITY;
  if (got == expected) return 0;
  if (rounding && IsFloat8(dtype) && std::abs(expected) + bound > FormatOf(dtype).greatest) {
    // Past the range, a GPU's conversions saturate and NumPy's do not.
    const double overflow = RoundTo(dtype, expected + std::copysign(bound, expected));
    if (got == Saturated(dtype, 2 * expected) || (std::isnan(got) && std::isnan(overflow)))
      return 0;
  }
  if (std::isinf(expected) || std::isnan(got)) return INFINITY;
  if (!rounding) return std::abs(got - expected);
  if (std::isinf(got)) {
    return RoundTo(dtype, expected + std::copysign(bound, got)) == got ? 0 : INFINITY;
  }
  const bool flushed =
      got == 0 && !IsFloat8(dtype) && std::abs(expected) - bound < FormatOf(dtype).least_normal;
  return flushed ? 0 : std::abs(got - expected);
}

}  // namespace

std::optional<FixedTolerance> FixedToleranceOf(const v1::Tolerance& tolerance, DType dtype) {
  if (tolerance.has_fixed())
    return FixedTolerance{tolerance.fixed().rtol(), tolerance.fixed().atol()};
  if (tolerance.preset() == v1::Tolerance::PRESET_EXACT) return FixedTolerance{0, 0};
  if (tolerance.preset() == v1::Tolerance::PRESET_TORCH) return TorchDefaults(dtype);
  return std::nullopt;
}

std::optional<double> ComputeRoundoffOf(const v1::Tolerance& tolerance) {
  switch (tolerance.compute()) {
    case v1::Tolerance::COMPUTE_TF32:
      return 0x1p-10;  // Tensor cores may truncate to TF32 instead of rounding.
    case v1::Tolerance::COMPUTE_FLOAT16:
      return FormatOf(DType::kFloat16).unit_roundoff;
    case v1::Tolerance::COMPUTE_BFLOAT16:
      return FormatOf(DType::kBFloat16).unit_roundoff;
    default:
      return std::nullopt;
  }
}

Rounding RoundingOf(DType dtype) {
  const FloatFormat& format = FormatOf(dtype);
  // Half of float64's least subnormal is not a double.
  const bool whole_step = RealOf(dtype) == DType::kFloat64 || IsComplex(dtype);
  return {format.unit_roundoff, format.least_subnormal * (whole_step ? 1 : 0.5)};
}

Closeness Measure(DType dtype, const double* got, const double* expected, double bound,
                  bool rounding) {
  if (std::isinf(bound)) return {0, bound};
  if (std::isnan(bound)) bound = 0;
  double error = 0;
  double magnitude = 0;
  for (int64_t part = 0; part < Parts(dtype); ++part) {
    error = std::hypot(error, PartError(dtype, got[part], expected[part], bound, rounding));
    if (std::isfinite(expected[part])) magnitude = std::hypot(magnitude, expected[part]);
  }
  const Rounding last = rounding ? RoundingOf(dtype) : Rounding{};
  const double allowed = bound + last.relative * magnitude + last.relative * bound + last.absolute;
  if (error == 0 || std::isinf(error)) return {error, allowed};
  return {error / allowed, allowed};
}

}  // namespace assay::kernel_tests
