// One call to put to a kernel, and what is expected of it. Its cases differ only in device, mode
// and layout.
#ifndef ASSAY_SERVER_KERNEL_TESTS_PLAN_PROBLEM_H_
#define ASSAY_SERVER_KERNEL_TESTS_PLAN_PROBLEM_H_

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "assay/v1/suite.pb.h"
#include "server/kernel_tests/plan/tensor_spec.h"
#include "server/kernel_tests/plan/test_attrs.h"
#include "server/ops/operator.h"

namespace assay::kernel_tests {

struct OutputSpec {
  std::string name;
  // The input whose memory it shares.
  std::optional<int> in_place_of = std::nullopt;
  // False if the operator itself works in place, and must take the input's layout.
  bool is_packed = true;
  const v1::Tolerance* tolerance = nullptr;
  // What the test expects of the output, which may differ from its real type.
  std::optional<Shape> expected_shape = std::nullopt;
  std::optional<DType> expected_dtype = std::nullopt;
  std::optional<TensorSpec> expected_values = std::nullopt;
};

// Its pointers point into the test or into the list of operators.
struct Problem {
  // The name that the sweep gave it, or its dims, such as "M=1,N=33", or else empty. The data's
  // seed depends on it.
  std::string variant = {};
  DimSizes dims = {};
  // Its number, if it is one of the run's `draws`.
  std::optional<int64_t> draw = std::nullopt;
  // Null for a test's own operator, and for a gradient that has no analytic reference.
  const ops::Operator* op = nullptr;
  ops::Call call;
  // Why the operator refuses the call from its types alone. There are no outputs then.
  absl::Status refusal = absl::OkStatus();
  std::vector<TensorSpec> inputs = {};
  std::vector<OutputSpec> outputs = {};
  // The forward problem, if this is the backward one that `grad` adds. The backward inputs start
  // with the forward ones.
  std::shared_ptr<const Problem> forward = nullptr;
  // Only the test's Python can tell its inputs or its outputs, which are left out until it runs.
  bool is_open = false;

  bool has_overlaps() const {
    return std::ranges::any_of(inputs,
                               [](const TensorSpec& input) { return input.overlap != Overlap(); });
  }
  bool IsTailored(size_t input) const {
    return op != nullptr && input < op->inputs.size() && op->inputs[input].is_tailored &&
           std::holds_alternative<TensorSpec::Generated>(inputs[input].source);
  }
  bool is_random() const { return op != nullptr && op->law != nullptr; }
  bool is_gradient() const { return forward || (op != nullptr && op->name.ends_with("_grad")); }
};

// What is learnt of a test's Python functions by loading them.
struct PythonFacts {
  // The operator's attributes that one of them does not take. These stay at their defaults.
  std::set<std::string, std::less<>> unnamed_attrs = {};
  // What one of them calls the inputs.
  std::vector<std::string> input_names = {};
  bool has_gpu = true;
  // One of them has no parameter for the operator's optional input.
  bool omits_optional_input = false;
  // Under `keep_going`, why one of them cannot be imported or does not fit its test.
  std::string load_error = {};
};

// What the problems of one test are made from.
struct TestContext {
  const v1::KernelTest& test;
  const ops::Operator* op;
  TestAttrs given;
  Files& files;
  PythonFacts python = {};

  // Those of the first choice. All choices have the same names.
  const ops::Attrs& attrs() const { return given.choices.front().attrs; }
};

// Errors name a field of the test.
absl::StatusOr<TestContext> MakeTestContext(const v1::KernelTest& test, Files& files);
absl::StatusOr<Problem> ProblemFromInputs(const TestContext& context, DType dtype, DimSizes dims,
                                          size_t attr_choice = 0);
absl::StatusOr<Problem> ProblemFromSweep(const TestContext& context, DType dtype,
                                         ops::Variant variant);
absl::StatusOr<Problem> GradientOf(const TestContext& context,
                                   std::shared_ptr<const Problem> forward);

// Whether the types of the outputs are those that a Python function returns.
bool HasOpenOutputs(const v1::KernelTest& test);
// These two complete an open problem. `returned` is for open outputs.
absl::Status AddMadeInputs(const TestContext& context, std::span<const ops::Input> made,
                           Problem& problem);
absl::Status AddOutputs(const TestContext& context, Problem& problem,
                        std::span<const TensorType> returned = {});

// Returns null if the test has no inputs.
const v1::Tensor* FirstInput(const TestContext& context);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_PLAN_PROBLEM_H_
