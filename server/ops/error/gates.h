// sigmoid, silu and gelu of one number, and their slopes, with their errors.
#ifndef ASSAY_SERVER_OPS_ERROR_GATES_H_
#define ASSAY_SERVER_OPS_ERROR_GATES_H_

#include <cmath>
#include <numbers>

#include "base/text.h"
#include "server/ops/error/model.h"
#include "server/ops/rules/rules.h"

namespace assay::ops {

inline constexpr double kSqrt2OverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
inline constexpr double kGeluCubic = 0.044715;

inline double Logistic(double x) {
  const double small = std::exp(-std::abs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

inline Inexact SigmoidOf(const ErrorModel& model, double x) {
  const double value = Logistic(x);
  // A kernel may compute (1 + tanh(x / 2)) / 2, whose absolute error is half that of tanh near -1.
  // The error stops at the value itself once the result is 0, as it also is for 1 / (1 + exp(-x))
  // where exp overflows.
  const double cancelled = std::min(model.Function() / 4, 2 * value);
  return {value, value * ((1 - value) * model.Exp(x) + 6 * model.unit) + cancelled};
}

inline Inexact SiluOf(const ErrorModel& model, double x) {
  if (x == -kAnything) return kUnspecified;
  return model.Multiply({x}, SigmoidOf(model, x));
}

inline Inexact SiluSlope(const ErrorModel& model, double x) {
  const Inexact sigmoid = SigmoidOf(model, x);
  const Inexact rest = {Logistic(-x), sigmoid.error + model.unit};
  return model.Multiply(sigmoid, model.Add({1}, model.Multiply({x}, rest)));
}

// The factor between 0 and 1 by which gelu scales x. A kernel computes it as (1 + erf) / 2 or (1 +
// tanh) / 2, so its absolute error does not shrink when the factor is small.
inline Inexact GeluGate(const ErrorModel& model, double x, bool by_tanh) {
  const double gate = by_tanh ? Logistic(2 * kSqrt2OverPi * (x + kGeluCubic * x * x * x))
                              : std::erfc(-x / std::numbers::sqrt2) / 2;
  return {gate, model.Function() / 2 + 3 * model.unit};
}

inline Inexact GeluOf(const ErrorModel& model, double x, bool by_tanh) {
  if (x == -kAnything || (x > model.huge / 2 && x < kAnything)) return kUnspecified;
  return model.Multiply({x}, GeluGate(model, x, by_tanh));
}

inline Inexact GeluSlope(const ErrorModel& model, double x, bool by_tanh) {
  const Inexact gate = GeluGate(model, x, by_tanh);
  if (!by_tanh) {
    const double term = x * kSqrt2OverPi / 2 * std::exp(-x * x / 2);
    return model.Add(gate, {term, std::abs(term) * (2 * model.Exp(x * x / 2))});
  }
  if (std::abs(x * x * x) > model.huge) return kUnspecified;
  const double stretch = 2 * kSqrt2OverPi * x * (1 + 3 * kGeluCubic * x * x);
  const Inexact bell = {gate.value * (1 - gate.value), gate.error + model.unit};
  return model.Add(gate, model.Multiply(bell, {stretch, 6 * model.unit * std::abs(stretch)}));
}

inline bool GeluByTanh(const Call& call) {
  return AttrOf<std::string>(call, "approximate") == "tanh";
}

inline absl::Status CheckGeluForm(const Call& call) {
  const std::string& form = AttrOf<std::string>(call, "approximate");
  if (form != "none" && form != "tanh") {
    return ValueError("approximate is `{}`, but must be none or tanh", Printable(form));
  }
  return absl::OkStatus();
}

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_ERROR_GATES_H_
