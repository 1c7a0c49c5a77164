#include "tensor/simd/vector_math.h"

#include "tensor/simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/simd/vector_math.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file again for each instruction set.
#include "tensor/simd/loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace assay::simd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Adding this rounds to an integer, and leaves that plus the exponent's bias in the low bits.
constexpr double kShifter = 0x1.8p52 + 1023;

template <typename D>
HWY_INLINE hn::Vec<D> PowerOfTwo(D d, hn::Vec<D> shifted) {
  return BitCast(d, hn::ShiftLeft<52>(BitCast(hn::RebindToUnsigned<D>(), shifted)));
}

template <typename D>
HWY_INLINE hn::Vec<D> ExpOf(D d, hn::Vec<D> x) {
  const auto shifter = Set(d, kShifter);
  // Underflow is slow on some processors, and masked inputs are common.
  const auto vanishes = Lt(x, Set(d, -746));
  const auto clamped = Min(IfThenZeroElse(vanishes, x), Set(d, 710));
  const auto n = Sub(MulAdd(clamped, Set(d, 0x1.71547652b82fep0), shifter), shifter);
  // ln 2 in two parts, of which the first has an exact product with n.
  const auto high = NegMulAdd(n, Set(d, 0x1.62e42feep-1), clamped);
  const auto r = NegMulAdd(n, Set(d, 0x1.a39ef35793c76p-33), high);

  // Taylor's series from r^2 to r^13, as two chains that run side by side.
  const auto square = Mul(r, r);
  auto even = Set(d, 1.0 / 479001600);
  auto odd = Set(d, 1.0 / 6227020800);
  const auto step = [&](double even_factorial, double odd_factorial) HWY_ATTR {
    even = MulAdd(even, square, Set(d, 1 / even_factorial));
    odd = MulAdd(odd, square, Set(d, 1 / odd_factorial));
  };
  step(3628800, 39916800);
  step(40320, 362880);
  step(720, 5040);
  step(24, 120);
  step(2, 6);
  const auto reduced = Add(Set(d, 1), MulAdd(square, MulAdd(odd, r, even), r));

  // 2^n in two factors, so that overflow and subnormal results round as they should.
  const auto half = MulAdd(n, Set(d, 0.5), shifter);
  const auto rest = Add(Sub(n, Sub(half, shifter)), shifter);
  const auto result = Mul(Mul(reduced, PowerOfTwo(d, half)), PowerOfTwo(d, rest));
  return IfThenElse(IsNaN(x), x, IfThenZeroElse(vanishes, result));
}

void Exp(const double* x, int64_t count, double* out) {
  ForEachVector<double>(
      count, [=](auto d, int64_t i) HWY_ATTR { StoreU(ExpOf(d, LoadU(d, x + i)), d, out + i); });
}

}  // namespace assay::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay::simd {

void Exp(const double* x, int64_t count, double* out) { ASSAY_SIMD(Exp)(x, count, out); }

}  // namespace assay::simd
#endif
