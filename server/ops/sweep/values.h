// The hard values that sweeps share. Each is named for the report of a case that fails on it.
#ifndef ASSAY_SERVER_OPS_SWEEP_VALUES_H_
#define ASSAY_SERVER_OPS_SWEEP_VALUES_H_

#include <limits>
#include <string>
#include <vector>

#include "server/ops/fill.h"
#include "tensor/dtype.h"

namespace assay::ops {

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

struct Values {
  std::string name = {};
  Fill fill = {};
};

// The ordinary values that are used with hard shapes: standard normal, or integers over the dtype's
// whole range.
Values Plain(DType dtype);

// Long sums of these grow steadily, until a narrow accumulator drops the terms.
Values Positive();
Values Negative(DType dtype);
// These have many ties. Their sums are exact in any order, so no lost term can hide in a bound.
Values SmallIntegers(DType dtype);
// For an integer type: its greatest values, which a float cannot tell apart and whose sums wrap.
Values NearLimit(DType dtype);

// For float types from here on.

// Either sign, evenly over the exponents of [low, high], as far as the dtype reaches.
Values Spread(std::string name, DType dtype, double low, double high);
// From the least subnormal to the greatest value.
Values Extremes(DType dtype);
// Subnormals, and the normal values just above them.
Values Tiny(DType dtype);
// Values with a large mean and a small spread. In a 16-bit dtype, the spread is about one unit in
// the last place of the mean.
Values LargeMean(DType dtype);

// `base`, with some elements replaced by `values`.
Values Sprinkled(std::string name, Fill base, std::vector<double> values,
                 Fill::Sprinkle::Where where, double fraction = 0);
// Standard normal among zeros of both signs, ones, infinities, NaN and the dtype's limits.
Values Specials(DType dtype);

// Rows in which a few elements of this height outweigh the rest, either at the end or anywhere. In
// a long row the bound is wider than an ordinary term, but losing a spike exceeds it.
std::vector<Values> Spikes(double height);
// NaN, an infinity, or both infinities, in moving positions of rows.
std::vector<Values> NonFiniteRows();
// NaNs so rare that most short rows have none, which exposes a NaN that leaks from the next row.
Values NanAnywhere();

// A variance near the usual `epsilon` of a norm.
Values TinySpread();
std::vector<Values> HardToNormalize(DType dtype);
// Logits that break a careless softmax. Every row keeps one that is not masked.
std::vector<Values> HardLogits(DType dtype);
// Ranges in which activations bend or saturate, or in which exp overflows each float type.
std::vector<Values> ActivationRanges(DType dtype);

// Values that an operator which only moves elements must leave unchanged. Any dtype is allowed.
std::vector<Values> BitPatterns(DType dtype);

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_SWEEP_VALUES_H_
