// Puts shapes and values together. An operator names a variant for its values alone, and `Sweep`
// puts the shapes and attributes in front.
#ifndef ASSAY_SERVER_OPS_SWEEP_VARIANTS_H_
#define ASSAY_SERVER_OPS_SWEEP_VARIANTS_H_

#include <optional>
#include <vector>

#include "server/ops/operator.h"
#include "server/ops/sweep/shapes.h"
#include "server/ops/sweep/values.h"

namespace assay::ops {

using Variants = std::vector<Variant>;

Variant OneInput(DType dtype, Shape shape, const Values& values, Attrs attrs = {});
Variant TwoInputs(DType dtype, Shape first, Shape second, const Values& values);

// The `axis` that a test gives, or else the variant's own.
int64_t AxisOr(const Attrs& given, int64_t own);
// The same counted from the front; 0 if it is out of range, where the variant is refused anyway.
int64_t PositionOf(int64_t axis, const Shape& shape);

// Every elementwise shape with `plain`, then each of `hard` in a vector loop and in its tail.
Variants ElementwiseSweep(DType dtype, const Values& plain, const std::vector<Values>& hard);

// Every axis shape with plain values, each of `hard` in short, middling and long rows and in
// columns, and each of `for_long` in lines past 2^16. The attribute is `axis`.
Variants AxisSweep(DType dtype, const std::vector<Values>& hard,
                   const std::vector<Values>& for_long);

// Sets `keepdims` in every third variant.
Variants WithSomeKeepdims(Variants variants);

// For an operator with `axes` and `keepdims`: an axis sweep, and then every way to choose several
// axes or none. The longest of those have `for_long`.
Variants ReductionSweep(DType dtype, Variants axis_sweep, const Values& for_long);

// `plain`, and then `hard`.
std::vector<Values> PlainAnd(std::vector<Values> hard, Values plain = {});

// The values of the variants' first inputs, once for each name, starting with the plain ones.
std::vector<Values> KindsOfValues(const Variants& variants);

// One input past 2^31 elements, if the dtype is one of the narrowest of its kind; else nothing.
Variants LargeInput(DType dtype, const Attrs& attrs);
bool SuitsLarge(DType dtype);

template <typename T>
void Append(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

// The value as it stands in the name of a case.
std::string AttrName(std::string_view name, const Attr& attr);
// Such as "3x33,axis=-1,one_nan". Attributes in `given` are the same throughout, and left out.
std::string FullName(const Variant& variant, const Attrs& given);

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_SWEEP_VARIANTS_H_
