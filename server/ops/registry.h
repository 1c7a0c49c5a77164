// The list of operators, and the steps that all of them share.
#ifndef ASSAY_SERVER_OPS_REGISTRY_H_
#define ASSAY_SERVER_OPS_REGISTRY_H_

#include <span>
#include <string_view>
#include <vector>

#include "server/ops/operator.h"

namespace assay::ops {

std::span<const Operator> AllOperators();

// Null if there is none.
const Operator* FindOperator(std::string_view name);

// Checks the attributes' names and kinds, and converts each to its declared kind: an integer may
// stand for a real number or a list of one. An error here is a bad suite, not a refusal.
absl::StatusOr<Attrs> CheckAttrs(const Operator& op, Attrs attrs);

// Completes a call whose attributes have passed `CheckAttrs`: checks the number of inputs, their
// ranks and the dtype, fills in the defaults, runs `op.infer`, and checks the outputs' ranks and
// sizes. An error is one of the three refusals.
absl::Status Resolve(const Operator& op, Call& call);

absl::Status CheckCaseDType(const Operator& op, DType dtype);

// The dtype of an input for which a test names none.
DType UsualDType(InputSpec::Role role, DType case_dtype);

// Gives the answer of an operator that is not random. Where several are right, it is the one
// nearest to `outputs`, or any if those are left out.
void GiveAnswer(const Operator& op, const Evaluation& evaluation,
                std::span<const Input> outputs = {});

Input ListedInput(const TensorType& type, const Ints& elements);

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_REGISTRY_H_
