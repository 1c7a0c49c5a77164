// The arithmetic of the least precise kernel that counts as correct. Every bound is built from it.
#ifndef ASSAY_SERVER_OPS_ERROR_MODEL_H_
#define ASSAY_SERVER_OPS_ERROR_MODEL_H_

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "server/ops/luck.h"
#include "server/ops/operator.h"

namespace assay::ops {

// The bound of a result that is unspecified.
inline constexpr double kAnything = std::numeric_limits<double>::infinity();

// An exact value, and how far a kernel's version of it may be off.
struct Inexact {
  double value = 0;
  double error = 0;
  // The part of `error` that only bad luck reaches.
  double chance = 0;
};

inline constexpr Inexact kUnspecified = {0, kAnything};

struct ErrorModel {
  explicit ErrorModel(const Evaluation& evaluation)
      : ErrorModel(evaluation, RealOf(evaluation.call.dtype)) {}
  // For a kernel that works as if `dtype` were the case's.
  ErrorModel(const Evaluation& evaluation, DType dtype);

  // The relative error of an elementary function: five units in the last place.
  double Function() const { return 10 * unit; }
  // The relative error of exp(x). It grows with x, because a GPU usually computes exp2(x *
  // log2(e)).
  double Exp(double x) const { return Function() + 2.5 * unit * std::min(std::abs(x), 750.0); }
  // The relative error of exp(x - peak), for an x that is `depth` below the peak. A kernel may
  // scale both by log2(e) before it subtracts them.
  double ShiftedExp(double depth, double peak) const {
    return Function() + (4 * unit + input_unit) * depth +
           (1.5 * unit + input_unit) * std::abs(peak);
  }

  // What a kernel loses of an input if it flushes subnormals.
  double Flushed(double x) const { return std::abs(x) < flush_below ? std::abs(x) : 0; }
  bool FlushesAny(std::span<const double> inputs) const;
  // All that a kernel may lose of an input before any arithmetic.
  double InputError(double x) const {
    return Flushed(x) + input_unit * std::min(std::abs(x), huge);
  }

  // Running error analysis: each step carries its operands' errors on and adds its own.
  Inexact Load(double x) const { return {x, InputError(x)}; }
  Inexact Add(Inexact a, Inexact b) const {
    return Rounded({a.value + b.value, a.error + b.error, a.chance + b.chance});
  }
  Inexact Subtract(Inexact a, Inexact b) const { return Add(a, {-b.value, b.error, b.chance}); }
  Inexact Multiply(Inexact a, Inexact b) const {
    return Rounded({a.value * b.value,
                    a.error * (std::abs(b.value) + b.error) + b.error * std::abs(a.value),
                    a.chance * std::abs(b.value) + b.chance * std::abs(a.value)});
  }
  // A value that the kernel may round to the dtype on its way.
  Inexact Stored(Inexact a) const {
    return {a.value, a.error + storage_unit * (std::abs(a.value) + a.error) + storage_tiny,
            a.chance};
  }

  // The relative error of one operation. For float64 it covers the reference's rounding too.
  double unit;
  // The relative error of one addition in a long sum, which TF32 does in float32.
  double sum_unit;
  // The relative error of narrowing an input to the precision that a test declares, or 0.
  double input_unit = 0;
  // An intermediate result may vanish below `tiny`, and overflow above `huge`.
  double tiny;
  double huge;
  // The least input that may not be flushed to zero.
  double flush_below;
  // The relative and the absolute error of rounding to the dtype.
  double storage_unit;
  double storage_tiny;
  // Whether the bounds may leave out what is unlikely, and the `Luck` that they then allow for.
  bool likely;
  Luck luck;

 private:
  Inexact Rounded(Inexact a) const {
    return {a.value, a.error + unit * (std::abs(a.value) + a.error) + tiny, a.chance};
  }
};

// Calls `visit(position, what is lost)` for each of the inputs that a kernel may flush.
template <typename Visit>
void ForEachFlushed(const ErrorModel& model, std::span<const double> inputs, Visit visit) {
  constexpr size_t kStretch = 256;  // Most have none.
  for (size_t first = 0; first < inputs.size(); first += kStretch) {
    const std::span<const double> some =
        inputs.subspan(first, std::min(kStretch, inputs.size() - first));
    if (!model.FlushesAny(some)) continue;
    for (size_t i = 0; i < some.size(); ++i) {
      if (const double lost = model.Flushed(some[i]); lost > 0)
        visit(static_cast<int64_t>(first + i), lost);
    }
  }
}

// A NaN must be matched. An error that has become NaN on the way says nothing, so it is unbounded.
inline double BoundOf(Inexact result) {
  const double error = std::isnan(result.error) ? kAnything : result.error;
  return std::isnan(result.value) ? 0 : error;
}

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_ERROR_MODEL_H_
