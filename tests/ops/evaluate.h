// Runs an operator's reference and keeps all that it gives, for tests to look at.
#ifndef ASSAY_TESTS_OPS_EVALUATE_H_
#define ASSAY_TESTS_OPS_EVALUATE_H_

#include <optional>
#include <set>
#include <vector>

#include "server/ops/registry.h"
#include "server/ops/sweep/sweep.h"

namespace assay::ops {

// A resolved call with its inputs.
struct Example {
  const Operator* op;
  Call call;
  std::vector<Input> inputs = {};
  std::optional<double> compute_roundoff = std::nullopt;
  bool sums_in_float32 = false;
};

struct Literal {
  TensorType type;
  Reals values = {};  // Zeros if empty. Two for each complex element.
};

// The error is the operator's refusal.
absl::StatusOr<Example> FromLiterals(std::string_view op, const std::vector<Literal>& inputs,
                                     const Attrs& attrs = {});
// The error may also be that of a fill that the generator does not take.
absl::StatusOr<Example> FromVariant(const Operator& op, DType dtype, const Variant& variant,
                                    uint64_t seed = 0);

Call ResolvedCall(const Operator& op, DType dtype, const Variant& variant);
int64_t LargestTensor(const Call& call);

// The part of a sweep that a test can afford to compute with plain loops.
std::vector<Variant> CheapSweep(const Operator& op, DType dtype, const Attrs& given = {});

Input HeldInput(const Literal& literal);
Reals ValuesOf(const Input& input);
// The same example with inputs that are produced again on every read.
Example Streamed(Example example);

struct Expected {
  DType dtype;
  Reals values = {};
  Reals bounds = {};  // 0 throughout for an exact output.
  bool exact = false;
  bool each_given_once = true;
  std::set<int64_t> poles = {};

  // Bit for bit.
  bool operator==(const Expected& other) const;
  int64_t CountUnbounded() const;
  bool BoundsAreValid() const;
  // How many of a kernel's real results fail, once they are rounded to the dtype.
  int64_t CountMismatches(const Reals& got) const;
};

// Where several answers are right, the one nearest to a kernel's `outputs`.
std::vector<Expected> Evaluate(const Example& example, std::span<const Input> outputs = {});

}  // namespace assay::ops

#endif  // ASSAY_TESTS_OPS_EVALUATE_H_
