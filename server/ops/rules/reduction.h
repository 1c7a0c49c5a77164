// What sum, mean, max and argmax share.
#ifndef ASSAY_SERVER_OPS_RULES_REDUCTION_H_
#define ASSAY_SERVER_OPS_RULES_REDUCTION_H_

#include <string>
#include <vector>

#include "server/ops/operator.h"

namespace assay::ops {

// `x` without `axes`, or with ones in their place if the call has `keepdims`.
Shape ReducedShape(const Call& call, const Ints& axes);

// Completes a call of a row space that has two choices.
void SetKeepdims(Variant& variant, int64_t keepdims);

// An operator from `x` to `out`, with `axes` and `keepdims` and their rule.
Operator Reduction(std::string name, std::string summary, std::vector<DType> dtypes);

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_RULES_REDUCTION_H_
