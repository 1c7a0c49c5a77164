// Reductions that a team makes over one row, whose element `i` is `load(i)`.
#ifndef ASSAY_KERNELS_BUILTIN_ROW_H_
#define ASSAY_KERNELS_BUILTIN_ROW_H_

#include <cmath>
#include <cstdint>

#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/scalar.h"

namespace assay::builtin {

template <typename Real, typename Load>
ASSAY_BODY Real RowMaximum(Team team, int64_t length, const Load& load) {
  return team.Reduce(length, Real{-INFINITY}, load, [](Real a, Real b) { return Max(a, b); });
}

// The denominator of a softmax, with the row's greatest element taken off.
template <typename Real, typename Load>
ASSAY_BODY Real SumOfPowers(Team team, int64_t length, Real greatest, const Load& load) {
  return team.Reduce(length, Real{0}, [&](int64_t i) { return Exp(load(i) - greatest); }, Plus());
}

}  // namespace assay::builtin

#endif  // ASSAY_KERNELS_BUILTIN_ROW_H_
