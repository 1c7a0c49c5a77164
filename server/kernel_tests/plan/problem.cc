#include "server/kernel_tests/plan/problem.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "proto/names.h"
#include "server/kernel_tests/plan/from_proto.h"
#include "server/ops/registry.h"
#include "server/ops/rules/gradient.h"
#include "server/workload/field.h"

namespace assay::kernel_tests {
namespace {

bool HasNamedInputs(const ops::Operator* op) { return op != nullptr && !op->variadic; }

absl::Status CheckInputNames(const ops::Operator& op, const v1::KernelTest::Inputs& inputs) {
  std::vector<std::string_view> names;
  names.reserve(op.inputs.size());
  for (const ops::InputSpec& input : op.inputs) names.push_back(input.name);
  const std::string takes = names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
  for (const v1::Tensor& tensor : inputs.tensors()) {
    if (std::ranges::find(names, tensor.name()) != names.end()) continue;
    return InvalidArgument("inputs.{}: {} has no such input; it takes {}", tensor.name(), op.name,
                           takes);
  }
  if (op.presence_of_last() != ops::InputSpec::kRequired) names.pop_back();
  for (const std::string_view name : names) {
    if (FindNamed(inputs.tensors(), name) != nullptr) continue;
    return InvalidArgument("inputs: `{}` is missing; {} takes {}", name, op.name, takes);
  }
  return absl::OkStatus();
}

absl::Status AddInput(const TestContext& context, const v1::Tensor& tensor,
                      ops::InputSpec::Role role, Problem& problem) {
  if (!tensor.has_shape()) return InvalidArgument("shape: is required");
  ASSAY_ASSIGN_OR_RETURN(Shape shape, ResolveShape(tensor.shape(), problem.dims));
  // A known operator refuses too high a rank itself, and a test may expect that refusal.
  if (context.op == nullptr && shape.size() > kMaxRank) {
    return InvalidArgument("shape: rank {} is above {}", shape.size(), kMaxRank);
  }
  const DType dtype = ops::UsualDType(role, problem.call.dtype);
  ASSAY_ASSIGN_OR_RETURN(
      problem.inputs.emplace_back(),
      MakeTensorSpec(tensor, std::move(shape), dtype, problem.dims, context.files));
  problem.call.inputs.push_back(problem.inputs.back().type);
  return absl::OkStatus();
}

absl::Status AddOwnOutput(const TestContext& context, const v1::Output& output, Problem& problem) {
  const v1::Tensor* expected = FindNamed(context.test.expected_outputs(), output.name());
  const auto input = std::ranges::find(problem.inputs, output.name(), &TensorSpec::name);
  const bool in_place = input != problem.inputs.end();

  TensorType type = in_place ? input->type : TensorType{problem.call.dtype, {}};
  ASSAY_RETURN_IF_ERROR(CheckDType(output.dtype()));
  if (output.dtype() != v1::DTYPE_UNSPECIFIED) type.dtype = FromProto(output.dtype());
  if (output.has_shape()) {
    ASSAY_ASSIGN_OR_RETURN(type.shape, ResolveShape(output.shape(), problem.dims));
  } else if (!in_place) {
    if (expected == nullptr || !expected->has_shape()) return InvalidArgument("shape: is required");
    ASSAY_ASSIGN_OR_RETURN(type.shape, ResolveShape(expected->shape(), problem.dims));
  }
  if (type.rank() > kMaxRank) {
    return InvalidArgument("shape: rank {} is above {}", type.rank(), kMaxRank);
  }
  ASSAY_RETURN_IF_ERROR(CheckSize(type));
  if (in_place && type != input->type) {
    return InvalidArgument("shape: it is in place, so it must be {} like the input, not {}",
                           TypeText(input->type), TypeText(type));
  }
  problem.call.outputs.push_back(std::move(type));
  problem.outputs.push_back(
      {.name = output.name(),
       .in_place_of = in_place ? std::optional<int>(input - problem.inputs.begin()) : std::nullopt,
       .is_packed = !in_place,
       .tolerance = output.has_tolerance() ? &output.tolerance() : &context.test.tolerance()});
  return absl::OkStatus();
}

// Takes it away if a Python function has no parameter for it, and puts zeros in its place if the
// operator asks for that.
void FitOptionalInput(const TestContext& context, Problem& problem) {
  const ops::Operator& op = *problem.op;
  if (op.presence_of_last() == ops::InputSpec::kRequired) return;
  const size_t required = op.inputs.size() - 1;
  if (context.python.omits_optional_input && problem.inputs.size() > required) {
    problem.inputs.pop_back();
    problem.call.inputs.pop_back();
  }
  if (op.presence_of_last() == ops::InputSpec::kOptional || problem.inputs.size() != required)
    return;
  const TensorType type = problem.call.inputs.back();
  problem.call.inputs.push_back(type);
  problem.inputs.push_back({std::string(op.inputs.back().name), type,
                            TensorSpec::Generated{{ops::Fill::Constant{int64_t{0}}}}});
}

const v1::Tolerance* Ignored() {
  static const v1::Tolerance* const ignored = [] {
    auto* tolerance = new v1::Tolerance;
    tolerance->set_preset(v1::Tolerance::PRESET_IGNORE);
    return tolerance;
  }();
  return ignored;
}

void AddOperatorOutputs(const TestContext& context, Problem& problem) {
  const ops::Operator& op = *problem.op;
  problem.refusal = ops::Resolve(op, problem.call);
  if (!problem.refusal.ok()) problem.call.outputs.clear();
  for (size_t i = 0; i < problem.call.outputs.size(); ++i) {
    problem.outputs.push_back(
        {.name = op.variadic ? fmt::format("out{}", i) : op.outputs[i],
         .in_place_of = op.in_place && i == 0 ? std::optional(0) : std::nullopt,
         .is_packed = !op.in_place,
         .tolerance = &context.test.tolerance()});
  }
}

absl::Status PutInPlace(const std::string& name, Problem& problem) {
  const auto input = std::ranges::find(problem.inputs, name, &TensorSpec::name);
  if (input == problem.inputs.end()) {
    return InvalidArgument("in_place: {} has no input `{}`", problem.op->name, name);
  }
  if (input->type != problem.call.outputs[0]) {
    return InvalidArgument("in_place: `{}` is {}, and cannot hold `{}`, which is {}", name,
                           TypeText(input->type), problem.outputs[0].name,
                           TypeText(problem.call.outputs[0]));
  }
  problem.outputs[0].in_place_of = input - problem.inputs.begin();
  return absl::OkStatus();
}

bool IsMorePrecise(DType dtype, DType than) {
  return IsInexact(dtype) && IsInexact(than) && IsComplex(dtype) == IsComplex(than) &&
         SizeOf(dtype) > SizeOf(than);
}

absl::Status AddExpectation(const TestContext& context, const v1::Tensor& expected,
                            const TensorType& type, const DimSizes& dims, OutputSpec& output) {
  ASSAY_RETURN_IF_ERROR(CheckDType(expected.dtype()));
  output.expected_dtype = OwnDType(expected);
  // Values that were exported with more precision are compared by value.
  if (expected.dtype() == v1::DTYPE_UNSPECIFIED && output.expected_dtype &&
      IsMorePrecise(*output.expected_dtype, type.dtype)) {
    output.expected_dtype.reset();
  }
  if (expected.has_shape()) {
    ASSAY_ASSIGN_OR_RETURN(output.expected_shape, ResolveShape(expected.shape(), dims));
  }
  if (expected.source_case() == v1::Tensor::SOURCE_NOT_SET) return absl::OkStatus();
  ASSAY_ASSIGN_OR_RETURN(output.expected_values,
                         MakeTensorSpec(expected, output.expected_shape.value_or(type.shape),
                                        type.dtype, dims, context.files));
  return absl::OkStatus();
}

// The backward call of an operator that has no analytic reference.
absl::Status AddNumericGradients(const TestContext& context, Problem& problem) {
  constexpr int64_t kMostElements = 1 << 14;
  int64_t elements = 0;
  for (const TensorSpec& tensor : problem.inputs) {
    if (IsComplex(tensor.type.dtype)) return InvalidArgument("grad: needs real tensors");
  }
  for (const TensorSpec& input : problem.forward->inputs) {
    if (!IsFloat(input.type.dtype)) continue;
    elements += input.type.elements();
    problem.call.outputs.push_back(input.type);
    problem.outputs.push_back(
        {.name = "grad_" + input.name, .tolerance = &context.test.tolerance()});
  }
  if (problem.outputs.empty() || problem.inputs.size() == problem.forward->inputs.size()) {
    return InvalidArgument("grad: needs a floating input and a floating output");
  }
  if (elements <= kMostElements) return absl::OkStatus();
  return InvalidArgument(
      "grad: central differences call the reference twice for each floating input element, so "
      "there may be {} of them, not {}",
      Grouped(kMostElements), Grouped(elements));
}

}  // namespace

absl::StatusOr<TestContext> MakeTestContext(const v1::KernelTest& test, Files& files) {
  const ops::Operator* op = ops::FindOperator(test.op());
  if (op == nullptr && !test.op().empty()) {
    std::vector<std::string_view> names;
    for (const ops::Operator& known : ops::AllOperators()) names.push_back(known.name);
    return InvalidArgument(
        "op: there is no operator `{}`{}", test.op(),
        DidYouMean(test.op(), names,
                   "`assay ops` lists them, and a test with no `op` defines its own"));
  }
  if (test.has_inputs() && HasNamedInputs(op)) {
    ASSAY_RETURN_IF_ERROR(CheckInputNames(*op, test.inputs()));
  }
  ASSAY_ASSIGN_OR_RETURN(TestAttrs given, ReadTestAttrs(test, op));
  return TestContext{test, op, std::move(given), files};
}

const v1::Tensor* FirstInput(const TestContext& context) {
  const auto& tensors = context.test.inputs().tensors();
  if (tensors.empty()) return nullptr;
  return HasNamedInputs(context.op) ? FindNamed(tensors, context.op->inputs[0].name) : &tensors[0];
}

bool HasOpenOutputs(const v1::KernelTest& test) {
  return test.op().empty() && test.outputs().empty() && test.expected_errors().empty();
}

absl::Status AddMadeInputs(const TestContext& context, std::span<const ops::Input> made,
                           Problem& problem) {
  const ops::Operator* op = context.op;
  if (HasNamedInputs(op) && made.size() != op->inputs.size() &&
      (op->presence_of_last() == ops::InputSpec::kRequired ||
       made.size() + 1 != op->inputs.size())) {
    return InvalidArgument("it returned {}, and {} takes {}", Counted(std::ssize(made), "tensor"),
                           op->name, op->inputs.size());
  }
  const std::vector<std::string>& names = context.python.input_names;
  for (size_t i = 0; i < made.size(); ++i) {
    std::string name = i < names.size() ? names[i] : fmt::format("x{}", i);
    if (HasNamedInputs(op)) name = op->inputs[i].name;
    problem.inputs.push_back({std::move(name), made[i].type(), made[i]});
    problem.call.inputs.push_back(made[i].type());
  }
  return absl::OkStatus();
}

// Derives the outputs from the inputs, and attaches what the test expects of them.
absl::Status AddOutputs(const TestContext& context, Problem& problem,
                        std::span<const TensorType> returned) {
  if (problem.op != nullptr) {
    FitOptionalInput(context, problem);
    AddOperatorOutputs(context, problem);
  }
  if (!problem.refusal.ok()) return absl::OkStatus();
  if (!context.test.in_place().empty())
    ASSAY_RETURN_IF_ERROR(PutInPlace(context.test.in_place(), problem));
  for (size_t i = 0; i < returned.size(); ++i) {
    problem.call.outputs.push_back(returned[i]);
    problem.outputs.push_back({.name = returned.size() == 1 ? "out" : fmt::format("out{}", i),
                               .tolerance = &context.test.tolerance()});
  }
  for (const v1::Output& output : context.test.outputs()) {
    ASSAY_RETURN_IF_ERROR(
        InEntry(AddOwnOutput(context, output, problem), "outputs", output.name()));
  }
  for (const v1::Tensor& expected : context.test.expected_outputs()) {
    const auto output = std::ranges::find(problem.outputs, expected.name(), &OutputSpec::name);
    if (output == problem.outputs.end()) {
      return InvalidArgument("expected_outputs.{}: there is no such output; the first is `{}`",
                             expected.name(), problem.outputs.front().name);
    }
    const TensorType& type = problem.call.outputs[output - problem.outputs.begin()];
    ASSAY_RETURN_IF_ERROR(InEntry(AddExpectation(context, expected, type, problem.dims, *output),
                                  "expected_outputs", expected.name()));
  }
  return absl::OkStatus();
}

absl::StatusOr<Problem> ProblemFromInputs(const TestContext& context, DType dtype, DimSizes dims,
                                          size_t attr_choice) {
  const AttrChoice& choice = context.given.choices[attr_choice];
  Problem problem{.variant = choice.name,
                  .dims = std::move(dims),
                  .op = context.op,
                  .call = {dtype, choice.attrs}};
  for (const v1::Dim& dim : context.test.dims()) {
    problem.variant += fmt::format("{}{}={}", problem.variant.empty() ? "" : ",", dim.name(),
                                   problem.dims.at(dim.name()));
  }
  const auto& tensors = context.test.inputs().tensors();
  for (int i = 0; i < tensors.size(); ++i) {
    const bool named = HasNamedInputs(context.op);
    const v1::Tensor& tensor = named ? *FindNamed(tensors, context.op->inputs[i].name) : tensors[i];
    auto role = tensor.name() == "index" ? ops::InputSpec::kIndex : ops::InputSpec::kCase;
    if (named) role = context.op->inputs[i].role;
    ASSAY_RETURN_IF_ERROR(
        InEntry(AddInput(context, tensor, role, problem), "inputs", tensor.name()));
  }
  problem.is_open = context.test.has_make_inputs() || HasOpenOutputs(context.test);
  if (!problem.is_open) ASSAY_RETURN_IF_ERROR(AddOutputs(context, problem));
  return problem;
}

absl::StatusOr<Problem> ProblemFromSweep(const TestContext& context, DType dtype,
                                         ops::Variant variant) {
  const ops::Operator& op = *context.op;
  Problem problem{.variant = std::move(variant.name),
                  .draw = variant.draw,
                  .op = &op,
                  .call = {dtype, std::move(variant.attrs)}};
  for (ops::Variant::Tensor& tensor : variant.inputs) {
    const size_t i = problem.inputs.size();
    problem.call.inputs.push_back(tensor.type);
    problem.inputs.push_back({op.variadic ? fmt::format("x{}", i) : std::string(op.inputs[i].name),
                              std::move(tensor.type),
                              TensorSpec::Generated{std::move(tensor.fill)}});
    if (tensor.listed)
      problem.inputs[i].source = ops::ListedInput(problem.inputs[i].type, *tensor.listed);
  }
  ASSAY_RETURN_IF_ERROR(AddOutputs(context, problem));
  return problem;
}

absl::StatusOr<Problem> GradientOf(const TestContext& context,
                                   std::shared_ptr<const Problem> forward) {
  Problem problem{.variant = forward->variant,
                  .dims = forward->dims,
                  .draw = forward->draw,
                  .call = {forward->call.dtype, forward->call.attrs, forward->call.inputs},
                  .inputs = forward->inputs};
  if (forward->is_open) {
    problem.inputs.clear();
    problem.is_open = true;
    problem.forward = std::move(forward);
    return problem;
  }
  const auto* first = context.op == nullptr || forward->inputs.empty()
                          ? nullptr
                          : std::get_if<TensorSpec::Generated>(&forward->inputs[0].source);
  const TensorSpec::Generated grads = {first != nullptr ? ops::GradOutFill(first->fill)
                                                        : ops::Fill()};
  for (size_t i = 0; i < forward->outputs.size(); ++i) {
    const TensorType& type = forward->call.outputs[i];
    if (!IsInexact(type.dtype)) continue;
    const bool alone = forward->outputs.size() == 1;
    problem.inputs.push_back(
        {alone ? "grad_out" : "grad_out_" + forward->outputs[i].name, type, grads});
    problem.call.inputs.push_back(type);
  }
  problem.forward = std::move(forward);
  if (context.op == nullptr || context.op->gradient.empty()) {
    ASSAY_RETURN_IF_ERROR(AddNumericGradients(context, problem));
    return problem;
  }
  problem.op = ops::FindOperator(context.op->gradient);
  AddOperatorOutputs(context, problem);
  // Autograd knows nothing of an input that the function did not get.
  if (context.python.omits_optional_input && !problem.outputs.empty()) {
    problem.outputs.back().tolerance = Ignored();
  }
  return problem;
}

}  // namespace assay::kernel_tests
