#include "tensor/float_grid.h"

#include <bit>
#include <cmath>
#include <cstdlib>

namespace assay {
namespace {

// Calls `visit.template operator()<the float type, an integer of its size>()`.
template <typename Visitor>
auto DispatchFloat(DType dtype, Visitor visit) {
  if (dtype == DType::kFloat8E4M3) return visit.template operator()<Float8E4M3, int8_t>();
  if (dtype == DType::kFloat8E5M2) return visit.template operator()<Float8E5M2, int8_t>();
  if (dtype == DType::kFloat16) return visit.template operator()<Float16, int16_t>();
  if (dtype == DType::kBFloat16) return visit.template operator()<BFloat16, int16_t>();
  if (RealOf(dtype) == DType::kFloat32) return visit.template operator()<float, int32_t>();
  return visit.template operator()<double, int64_t>();
}

}  // namespace

int64_t OrdinalAtOrBelow(DType dtype, double value) {
  return DispatchFloat(dtype, [&]<typename T, typename Bits>() -> int64_t {
    const auto nearest = static_cast<T>(std::abs(value));
    const int64_t bits = std::bit_cast<std::make_unsigned_t<Bits>>(nearest);
    // float8_e4m3fn has a NaN in place of its infinity.
    const double magnitude = std::fmin(static_cast<double>(nearest), INFINITY);
    return value < 0 ? -bits - (-magnitude > value ? 1 : 0) : bits - (magnitude > value ? 1 : 0);
  });
}

int64_t OrdinalAtOrAbove(DType dtype, double value) { return -OrdinalAtOrBelow(dtype, -value); }

double ValueOfOrdinal(DType dtype, int64_t ordinal) {
  const double magnitude = DispatchFloat(dtype, [&]<typename T, typename Bits>() {
    return static_cast<double>(std::bit_cast<T>(static_cast<Bits>(std::abs(ordinal))));
  });
  return ordinal < 0 ? -magnitude : magnitude;
}

}  // namespace assay
