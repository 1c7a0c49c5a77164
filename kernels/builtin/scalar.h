// Arithmetic on single values, for the host and the device.
#ifndef ASSAY_KERNELS_BUILTIN_SCALAR_H_
#define ASSAY_KERNELS_BUILTIN_SCALAR_H_

#include <assay/kernel.hpp>
#include <cmath>
#include <cstdint>
#include <type_traits>

namespace assay::builtin {

// An integer as an unsigned one, whose arithmetic wraps. Other values stay as they are.
template <typename T>
ASSAY_HOST_DEVICE auto Wrapping(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<decltype(+value)>>(value);
  } else {
    return value;
  }
}

template <typename T>
ASSAY_HOST_DEVICE bool IsNan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression): integers come here too.
}

// Device code cannot call std::min and std::max.
template <typename T>
ASSAY_HOST_DEVICE T Min(T x, T y) {
  return x < y ? x : y;
}

template <typename T>
ASSAY_HOST_DEVICE T Max(T x, T y) {
  return x > y ? x : y;
}

// How many pieces of `size` it takes to cover `length`.
ASSAY_HOST_DEVICE inline int64_t PiecesIn(int64_t length, int64_t size) {
  return (length + size - 1) / size;
}

struct Plus {
  template <typename T>
  ASSAY_HOST_DEVICE T operator()(T x, T y) const {
    return static_cast<T>(Wrapping(x) + Wrapping(y));
  }
};

template <typename T>
ASSAY_HOST_DEVICE Compute<T> Dot(int64_t count, const T* x, int64_t x_step, const T* y,
                                 int64_t y_step) {
  Compute<T> sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += x[i * x_step] * y[i * y_step];
  return sum;
}

ASSAY_HOST_DEVICE inline double Exp(double x) { return std::exp(x); }

// On the host, a call to the C library would keep a loop from vectorizing. This has no branch, and
// is within 2 units in the last place.
ASSAY_HOST_DEVICE inline float Exp(float x) {
#ifdef __CUDA_ARCH__
  return expf(x);
#else
  // Past these the result is 0 or infinite. NaN passes through.
  x = x < -104.0F ? -104.0F : x;
  x = x > 89.0F ? 89.0F : x;

  // x = n ln 2 + r. Adding kShift rounds to an integer and leaves it in the low bits. The first
  // part of ln 2 is short, so that its product with n is exact.
  constexpr float kShift = 0x1.8p23F;
  const float shifted = x * 1.44269504F + kShift;
  const float n = shifted - kShift;
  const float r = x - n * 0x1.62e4p-1F - n * 1.42860682e-6F;

  // Taylor's series, in pairs of terms that do not wait for each other.
  const float r2 = r * r;
  const float high = (1.0F / 24 + r * (1.0F / 120)) + r2 * (1.0F / 720 + r * (1.0F / 5040));
  const float series = 1 + (r + r2 * ((0.5F + r * (1.0F / 6)) + r2 * high));

  // 2^n as two factors, since it may be subnormal or too large by itself.
  const uint32_t exponents =
      detail::BitCast<uint32_t>(shifted) - detail::BitCast<uint32_t>(kShift) + 2 * 127;
  const uint32_t first = exponents / 2;
  return series * detail::BitCast<float>(first << 23) *
         detail::BitCast<float>((exponents - first) << 23);
#endif
}

// `value` in type To, rounded once.
template <typename To, typename From>
ASSAY_HOST_DEVICE To Convert(From value) {
  if constexpr (std::is_same_v<From, int64_t> && std::is_same_v<To, BFloat16>) {
    // The value goes through a double. The bits that a double would drop are first folded into one
    // sticky bit, so that it is rounded only once.
    constexpr int64_t kExact = int64_t{1} << 53;
    constexpr int64_t kLost = (1 << 11) - 1;
    const bool inexact = (value > kExact || value < -kExact) && (value & kLost) != 0;
    return To(inexact ? (value & ~kLost) | (kLost + 1) : value);
  } else {
    return static_cast<To>(static_cast<Compute<From>>(value));
  }
}

// An input whose dtype, one of `Ts`, is looked at for each element. That is slower than a dispatch,
// but saves a kernel for each type.
template <typename... Ts>
class AnyInput {
 public:
  explicit AnyInput(const DLTensor& tensor) : data_(tensor.data) {
    static_cast<void>(((Is<Ts>(tensor.dtype) || (++which_, false)) || ...));
  }

  template <typename To>
  ASSAY_HOST_DEVICE To Read(int64_t offset) const {
    return ReadFrom<To, 0, Ts...>(offset);
  }

 private:
  template <typename To, int kPosition, typename From, typename... Rest>
  ASSAY_HOST_DEVICE To ReadFrom(int64_t offset) const {
    if constexpr (sizeof...(Rest) > 0) {
      if (which_ != kPosition) return ReadFrom<To, kPosition + 1, Rest...>(offset);
    }
    return Convert<To>(static_cast<const From*>(data_)[offset]);
  }

  const void* data_;
  int which_ = 0;
};

using AnyIndex = AnyInput<int64_t, int32_t>;
using AnyFloat = AnyInput<float, BFloat16, Half, double>;

}  // namespace assay::builtin

#endif  // ASSAY_KERNELS_BUILTIN_SCALAR_H_
