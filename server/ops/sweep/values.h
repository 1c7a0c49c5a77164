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

// What goes with a hard shape: standard normal, or integers over the dtype's whole width.
Values Plain(DType dtype);

// Long sums of these grow steadily, and outrun a narrow accumulator.
Values Positive();
Values Negative(DType dtype);
// Full of ties, and sums of them are exact in any order, so that no lost term hides in a bound.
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
// A spread of a few units in the last place of a 16-bit mean, or a small part of a wider one.
Values LargeMean(DType dtype);

// `base`, with some elements replaced by `values`.
Values Sprinkled(std::string name, Fill base, std::vector<double> values,
                 Fill::Sprinkle::Where where, double fraction = 0);
// Standard normal among zeros of both signs, ones, infinities, NaN and the dtype's limits.
Values Specials(DType dtype);

// Rows in which a few elements of this height outweigh the rest: at the end, and anywhere. In a
// long row a bound allows for more than one common term, but losing one of these shows.
std::vector<Values> Spikes(double height);
// NaN, an infinity, or both infinities, in moving positions of rows.
std::vector<Values> NonFiniteRows();
// So few that most short rows have none, and must not catch one from a neighbour.
Values NanAnywhere();

// What an operator that only moves elements must leave as it is. For any dtype.
std::vector<Values> BitPatterns(DType dtype);

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_SWEEP_VALUES_H_
