// The space of an operator that sees its first input as M rows of N elements.
#ifndef ASSAY_SERVER_OPS_SWEEP_ROW_SPACE_H_
#define ASSAY_SERVER_OPS_SWEEP_ROW_SPACE_H_

#include "server/ops/sweep/space.h"
#include "server/ops/sweep/variants.h"

namespace assay::ops {

struct RowFamily {
  enum Axes : uint8_t {
    // It treats all elements alike, so it needs few shapes.
    kNone,
    // It has no attribute for them either, but both M and N matter to it.
    kImplied,
    // N lies along the last axis.
    kLast,
    // N lies along `axis`.
    kOne,
    // N is spread over `axes`.
    kSeveral,
    // N is spread over the axes from `axis` on.
    kTrailing,
  };
  Axes axes;
  // The ways, such as sets of attributes, in which `finish` can complete a call. The first is
  // plain.
  int choices = 1;
  std::function<void(Variant&, int64_t choice)> finish = {};
};

std::vector<DimSpec> RowDims(RowFamily::Axes axes);
// `values` start with the plain ones.
Space RowSpace(DType dtype, const Attrs& given, std::vector<Values> values,
               const RowFamily& family);
// Gives the operator both, with the kinds of values that its `sweep` has.
void SetRowSpace(Operator& op, RowFamily family);

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_SWEEP_ROW_SPACE_H_
