// Sizes that follow from named ones, such as "B+1" and "N*K/2".
#ifndef ASSAY_BASE_FORMULA_H_
#define ASSAY_BASE_FORMULA_H_

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "base/status.h"

namespace assay {

using SizeOfName = absl::FunctionRef<absl::StatusOr<int64_t>(std::string_view name)>;

// For whole numbers and names with + - * / and brackets. Division rounds down. A mistake in the
// text is INVALID_ARGUMENT, and an overflow or a division by zero is OUT_OF_RANGE.
absl::StatusOr<int64_t> EvaluateFormula(std::string_view text, SizeOfName size_of);

}  // namespace assay

#endif  // ASSAY_BASE_FORMULA_H_
