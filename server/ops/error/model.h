// The arithmetic of the least precise kernel that counts as correct. Every bound is built from it.
#ifndef ASSAY_SERVER_OPS_ERROR_MODEL_H_
#define ASSAY_SERVER_OPS_ERROR_MODEL_H_

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "server/ops/operator.h"

namespace assay::ops {

// The bound of a result that is unspecified.
inline constexpr double kAnything = std::numeric_limits<double>::infinity();

// An exact value, and how far a kernel's version of it may be off.
struct Inexact {
  double value = 0;
  double error = 0;
};

struct ErrorModel {
  explicit ErrorModel(const Evaluation& evaluation);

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
  Inexact Add(Inexact a, Inexact b) const { return Rounded(a.value + b.value, a.error + b.error); }
  Inexact Subtract(Inexact a, Inexact b) const { return Add(a, {-b.value, b.error}); }
  Inexact Multiply(Inexact a, Inexact b) const {
    return Rounded(a.value * b.value,
                   a.error * (std::abs(b.value) + b.error) + b.error * std::abs(a.value));
  }
  // A value that the kernel may round to the dtype on its way.
  Inexact Stored(Inexact a) const {
    return {a.value, a.error + storage_unit * (std::abs(a.value) + a.error) + storage_tiny};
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

 private:
  Inexact Rounded(double value, double error) const {
    return {value, error + unit * (std::abs(value) + error) + tiny};
  }
};

// A NaN must be matched. An error that has become NaN on the way says nothing, so it is unbounded.
inline double BoundOf(Inexact result) {
  if (std::isnan(result.value)) return 0;
  return std::isnan(result.error) ? kAnything : result.error;
}

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_ERROR_MODEL_H_
