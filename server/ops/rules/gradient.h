// What a gradient operator takes over from its forward one.
#ifndef ASSAY_SERVER_OPS_RULES_GRADIENT_H_
#define ASSAY_SERVER_OPS_RULES_GRADIENT_H_

#include "server/ops/operator.h"

namespace assay::ops {

// The operator named `forward.gradient`, complete but for its reference and bound. It has the
// forward operator's inputs and then `grad_out`, its attributes, its refusals and its float types.
// Its sweep is `sweep`, or else the forward one, and its space the forward one, with a `grad_out`
// added to each variant.
Operator GradientOf(const Operator& forward, decltype(Operator::sweep) sweep = {});

// Positive inputs test long sums of one sign, and small integers test exact sums. The gradient's
// sums keep those properties only if `grad_out` is of the same kind.
Fill GradOutFill(const Fill& first_input);

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_RULES_GRADIENT_H_
