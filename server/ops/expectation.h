// Where a reference puts its results.
#ifndef ASSAY_SERVER_OPS_EXPECTATION_H_
#define ASSAY_SERVER_OPS_EXPECTATION_H_

#include "server/ops/input.h"

namespace assay::ops {

// What may differ from some exact values, and by how much.
struct Bounded {
  // Not rounded to the dtype. Two doubles for each complex element.
  const double* values;
  // One for each element: how far a correct kernel's result may lie from the value *before its last
  // rounding*. The judge adds that rounding, with overflow to infinity, and lets a subnormal result
  // be flushed to zero. An infinite bound accepts anything, NaN included; under any other, a value
  // that is NaN or infinite must be matched.
  const double* bounds;
  // Optional: the part of each bound that only bad luck reaches. See error/likely.h.
  const double* chances = nullptr;
  // Optional: where a subnormal input that is flushed becomes a pole, as in log(0). An infinity or
  // NaN is right there too.
  const bool* poles = nullptr;

  bool HasPole(int64_t i) const { return poles != nullptr && poles[i]; }

  // Without the first `count` elements, of `parts` doubles each.
  Bounded After(int64_t count, int64_t parts = 1) const {
    return {values + count * parts, bounds + count, chances != nullptr ? chances + count : nullptr,
            poles != nullptr ? poles + count : nullptr};
  }
};

// A reference gives each element of each output once, in runs of any length and order, from any
// number of threads. All of one output goes through the same one of the two methods.
class Expectation {
 public:
  virtual ~Expectation() = default;

  // Packed elements of the output's dtype. Any NaN equals any NaN, and the sign of a zero is free.
  virtual void Exact(int output, Run run, const void* elements) = 0;

  virtual void Near(int output, Run run, Bounded expected) = 0;

  // Optional: the output falls into this many equal groups whose rounding errors are independent.
  virtual void Independent(int /*output*/, int64_t /*groups*/) {}
};

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_EXPECTATION_H_
