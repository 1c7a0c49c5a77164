#include "tensor/convert.h"

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "tensor/simd/float_convert.h"

namespace assay {
namespace {

template <typename T>
constexpr bool kIsComplex =
    std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

template <typename T>
constexpr bool kIsNarrowFloat =
    std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16> || std::is_same_v<T, float>;

template <typename T>
T FromReal(double value) {
  if constexpr (std::is_same_v<T, Bool>) {
    return static_cast<Bool>(value != 0);
  } else if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
    if (value <= static_cast<double>(Limits::min())) return Limits::min();
    return std::isnan(value) ? T{0} : static_cast<T>(value);
  } else {
    return static_cast<T>(value);
  }
}

// Keeps the dropped bits as one sticky bit, so that a later rounding to 16 bits is the only one.
double RoundToOdd(int64_t value) {
  const uint64_t magnitude = value < 0 ? -static_cast<uint64_t>(value) : value;
  const int dropped = std::max(0, static_cast<int>(std::bit_width(magnitude)) - 53);
  const uint64_t sticky = (magnitude & ((uint64_t{1} << dropped) - 1)) != 0 ? 1 : 0;
  const auto result = static_cast<double>((magnitude >> dropped | sticky) << dropped);
  return value < 0 ? -result : result;
}

template <typename T>
T FromInteger(int64_t value) {
  if constexpr (std::is_same_v<T, Bool>) {
    return static_cast<Bool>(value != 0);
  } else if constexpr (kIsComplex<T>) {
    return T(static_cast<T::value_type>(value));
  } else if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(value);
  } else {
    return T(RoundToOdd(value));
  }
}

}  // namespace

void ToReals(DType dtype, const void* elements, int64_t count, double* reals) {
  count *= Parts(dtype);
  Dispatch(RealOf(dtype), [&]<typename T>() {
    if constexpr (kIsNarrowFloat<T>) {
      simd::Widen(static_cast<const T*>(elements), count, reals);
    } else if constexpr (!kIsComplex<T>) {
      const auto* from = static_cast<const T*>(elements);
      for (int64_t i = 0; i < count; ++i) reals[i] = static_cast<double>(from[i]);
    }
  });
}

void FromReals(DType dtype, const double* reals, int64_t count, void* elements) {
  count *= Parts(dtype);
  Dispatch(RealOf(dtype), [&]<typename T>() {
    if constexpr (kIsNarrowFloat<T>) {
      simd::Narrow(reals, count, static_cast<T*>(elements));
    } else if constexpr (!kIsComplex<T>) {
      auto* to = static_cast<T*>(elements);
      for (int64_t i = 0; i < count; ++i) to[i] = FromReal<T>(reals[i]);
    }
  });
}

void ToIntegers(DType dtype, const void* elements, int64_t count, int64_t* integers) {
  Dispatch(dtype, [&]<typename T>() {
    if constexpr (std::is_integral_v<T> || std::is_same_v<T, Bool>) {
      const auto* from = static_cast<const T*>(elements);
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8_t is a number here.
      for (int64_t i = 0; i < count; ++i) integers[i] = static_cast<int64_t>(from[i]);
    }
  });
}

void FromIntegers(DType dtype, const int64_t* integers, int64_t count, void* elements) {
  Dispatch(dtype, [&]<typename T>() {
    auto* to = static_cast<T*>(elements);
    for (int64_t i = 0; i < count; ++i) to[i] = FromInteger<T>(integers[i]);
  });
}

double RoundTo(DType dtype, double value) {
  return Dispatch(RealOf(dtype), [&]<typename T>() {
    if constexpr (kIsComplex<T>) {
      return value;
    } else {
      return static_cast<double>(FromReal<T>(value));
    }
  });
}

}  // namespace assay
