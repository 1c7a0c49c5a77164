// silu, gelu and their gradients, as functions of single values.
#ifndef ASSAY_KERNELS_BUILTIN_ACTIVATION_H_
#define ASSAY_KERNELS_BUILTIN_ACTIVATION_H_

#include <assay/kernel.hpp>
#include <cmath>

#include "kernels/builtin/scalar.h"

namespace assay::builtin {

// The logistic function of x and of -x. Both are computed directly, since 1 minus the other would
// cancel. Neither overflows.
template <typename Real>
struct Logistic {
  ASSAY_HOST_DEVICE explicit Logistic(Real x) {
    const Real small = Exp(-std::fabs(x));
    const Real large = 1 / (1 + small);
    value = x < 0 ? small * large : large;
    complement = x < 0 ? large : small * large;
  }

  Real value;
  Real complement;
};

template <typename Real>
ASSAY_HOST_DEVICE Real NormalCdf(Real x) {
  return std::erfc(x * static_cast<Real>(-0.70710678118654752)) / 2;
}

// gelu's tanh form is x times the logistic function of kGeluLinear x + kGeluCubic x^3.
inline constexpr double kGeluLinear = 1.5957691216057308;  // 2 sqrt(2 / pi)
inline constexpr double kGeluCubic = kGeluLinear * 0.044715;

template <typename Real>
ASSAY_HOST_DEVICE Logistic<Real> GeluGate(Real x) {
  return Logistic<Real>(x * (Real(kGeluLinear) + Real(kGeluCubic) * x * x));
}

struct Silu {
  ASSAY_HOST_DEVICE auto operator()(auto x) const { return x * Logistic(x).value; }
};

struct SiluGrad {
  ASSAY_HOST_DEVICE auto operator()(auto x, auto grad) const {
    const Logistic gate(x);
    return grad * (gate.value * (1 + x * gate.complement));
  }
};

struct GeluErf {
  ASSAY_HOST_DEVICE auto operator()(auto x) const { return x * NormalCdf(x); }
};

struct GeluErfGrad {
  template <typename Real>
  ASSAY_HOST_DEVICE Real operator()(Real x, Real grad) const {
    const Real density = Exp(-x * x / 2) * static_cast<Real>(0.39894228040143268);
    return grad * (NormalCdf(x) + x * density);
  }
};

struct GeluTanh {
  ASSAY_HOST_DEVICE auto operator()(auto x) const { return x * GeluGate(x).value; }
};

struct GeluTanhGrad {
  template <typename Real>
  ASSAY_HOST_DEVICE Real operator()(Real x, Real grad) const {
    const Logistic<Real> gate = GeluGate(x);
    // Starting from the gate's slope keeps a huge x from giving infinity times 0.
    const Real slope = gate.value * gate.complement * x;
    return grad * (gate.value + slope * Real(kGeluLinear) + slope * x * x * Real(3 * kGeluCubic));
  }
};

inline bool UsesTanh(const AssayCall* call) { return StringAttr(call, "approximate") == "tanh"; }

}  // namespace assay::builtin

#endif  // ASSAY_KERNELS_BUILTIN_ACTIVATION_H_
