#include "server/kernel_tests/judge/oracle.h"

#include <algorithm>

#include "base/activity.h"
#include "proto/names.h"
#include "server/kernel_tests/checks/closeness.h"
#include "server/kernel_tests/checks/memory.h"
#include "server/kernel_tests/judge/python_call.h"
#include "server/kernel_tests/plan/footprint.h"
#include "server/ops/registry.h"

namespace assay::kernel_tests {
namespace {

TensorType WidenedType(const TensorType& type) { return {Widened(type.dtype), type.shape}; }

// The operator's own reference, as a function on float64.
Function OperatorReference(const Problem& problem) {
  ops::Call call{Widened(problem.call.dtype), problem.call.attrs};
  std::ranges::transform(problem.call.inputs, std::back_inserter(call.inputs), WidenedType);
  std::ranges::transform(problem.call.outputs, std::back_inserter(call.outputs), WidenedType);
  return [op = problem.op, call](std::span<const ops::Input> inputs) {
    Recording recording(call.outputs);
    op->reference({call, inputs, recording});
    std::vector<ops::Input> outputs;
    outputs.reserve(call.outputs.size());
    for (int i = 0; i < std::ssize(call.outputs); ++i)
      outputs.push_back(CopyOf(recording.Values(i)));
    return outputs;
  };
}

// The outputs of a known operator share it.
const v1::Tolerance& ToleranceOf(const Problem& problem) { return *problem.outputs[0].tolerance; }

// Whether its elements are independent draws from one distribution with light tails.
bool IsDrawnAlike(const TensorSpec& input) {
  if (!IsInexact(input.type.dtype)) return true;  // Indices only choose the terms.
  const auto* generated = std::get_if<TensorSpec::Generated>(&input.source);
  if (generated == nullptr || generated->fill.ramp != 0 || !generated->fill.sprinkle.values.empty())
    return false;
  // The model takes fourth powers, which have to fit a double.
  const auto is_moderate = [](double first, double second) {
    const double size = std::max(std::abs(first), std::abs(second));
    return size > 1e-60 && size < 1e60;
  };
  const auto& kind = generated->fill.kind;
  if (const auto* normal = std::get_if<ops::Fill::Normal>(&kind))
    return is_moderate(normal->mean, normal->std);
  if (const auto* uniform = std::get_if<ops::Fill::Uniform>(&kind))
    return is_moderate(uniform->low, uniform->high);
  if (const auto* constant = std::get_if<ops::Fill::Constant>(&kind)) {
    const double size = std::visit([](auto value) { return std::abs(std::complex<double>(value)); },
                                   constant->value);
    return size == 0 || is_moderate(size, 0);
  }
  return std::holds_alternative<ops::Fill::Default>(kind);
}

bool IsExactInAnyPrecision(const TensorSpec& input) {
  if (!IsInexact(input.type.dtype)) return true;
  const auto* generated = std::get_if<TensorSpec::Generated>(&input.source);
  if (generated == nullptr || generated->fill.ramp != 0 || !generated->fill.sprinkle.values.empty())
    return false;
  constexpr int64_t kMostInBFloat16 = 256;
  const auto* range = std::get_if<ops::Fill::Integers>(&generated->fill.kind);
  return range != nullptr && range->low >= -kMostInBFloat16 && range->last <= kMostInBFloat16;
}

Invocation ReferenceInvocation(const v1::KernelCode& code, const Problem& problem,
                               std::span<const ops::Input> wide) {
  Invocation invocation{EntryName(&code, problem),
                        &problem.call.attrs,
                        {wide.begin(), wide.end()},
                        {},
                        {v1::LAYOUT_CONTIGUOUS, /*graph=*/false, /*cuda=*/false}};
  if (IsPython(code)) invocation.inputs = WithOwnIntegers(wide, problem);
  for (size_t i = 0; i < problem.outputs.size(); ++i) {
    const OutputSpec& output = problem.outputs[i];
    const TensorType& type = problem.call.outputs[i];
    invocation.outputs.push_back(
        {IsPython(code) && !IsInexact(type.dtype) ? type : WidenedType(type),
         output.is_packed ? std::nullopt : output.in_place_of});
  }
  return invocation;
}

void CheckAllWritten(const ops::Input& output, const OutputSpec& spec, Checks& checks) {
  // No reference computes the NaN that poison is, so one pattern is enough.
  const DType dtype = output.type().dtype;
  if (!IsInexact(dtype) || spec.tolerance->preset() == v1::Tolerance::PRESET_IGNORE) return;
  const Poisoned poisoned = FindPoison(output, PoisonOf(dtype, /*second=*/false));
  CheckUnwritten(poisoned, poisoned, output.type(), spec.name, checks);
}

}  // namespace

std::string EntryName(const v1::KernelCode* code, const Problem& problem) {
  if (code == nullptr) return "assay_" + problem.op->name;
  if (IsPython(*code)) return code->entry();
  return EntryOf(*code) + (problem.forward ? "_grad" : "");
}

absl::StatusOr<std::unique_ptr<Oracle>> Oracle::Make(const JudgeContext& judge,
                                                     const Question& question) {
  std::unique_ptr<Oracle> oracle(new Oracle(question));
  const absl::Status status = oracle->Prepare(judge);
  if (oracle->fault_) {
    oracle->recording_.reset();
  } else {
    ASSAY_RETURN_IF_ERROR(status);
  }
  return oracle;
}

bool Oracle::IsLeftToVerify() const {
  const v1::KernelTest& test = question_.plan.context.test;
  const auto is_given = [](const OutputSpec& output) { return output.expected_values.has_value(); };
  return test.has_verify() && !test.has_reference() && !test.consistent() &&
         !question_.problem.forward && std::ranges::none_of(question_.problem.outputs, is_given);
}

absl::Status Oracle::Prepare(const JudgeContext& judge) {
  const Problem& problem = question_.problem;
  for (const OutputSpec& output : problem.outputs) {
    std::optional<ops::Input>& values = given_.emplace_back();
    if (!output.expected_values) continue;
    ASSAY_ASSIGN_OR_RETURN(values, Materialize(*output.expected_values, question_.seed));
    const DType dtype = problem.call.outputs[given_.size() - 1].dtype;
    if (values->type().dtype != dtype) values = Converted(*values, Widened(dtype));
  }
  const Problem& forward = problem.forward ? *problem.forward : problem;
  const Function reference =
      question_.plan.context.test.has_reference() ? ReferenceKernel(judge, forward) : nullptr;

  if (IsComputed()) {
    if (reference && !problem.forward) {
      ASSAY_ASSIGN_OR_RETURN(const auto outputs, reference(WidenAll(question_.inputs)));
      for (size_t i = 0; i < outputs.size(); ++i) given_[i] = given_[i].value_or(outputs[i]);
    }
    is_likely_ = JustifiesLikelyBounds();
    if (question_.reused && !HasManyAnswers() && RecordedBytes(problem) <= kMostRecordedBytes)
      Record();
    return absl::OkStatus();
  }
  if (IsLeftToVerify() || (problem.is_random() && !given_[0])) return absl::OkStatus();
  Activity::Step("computing the reference");
  recording_ = std::make_unique<Recording>(problem.call.outputs);
  if (problem.forward) {
    return EstimateGradients(problem, question_.inputs,
                             reference ? reference : OperatorReference(forward), question_.seed,
                             *recording_);
  }
  References references = {reference};
  if (reference) {
    references.upward = ReferenceKernel(judge, problem, wire::Request::ROUNDING_UPWARD);
    references.downward = ReferenceKernel(judge, problem, wire::Request::ROUNDING_DOWNWARD);
  }
  return EstimateOutputs(problem, question_.inputs, references, given_, question_.seed,
                         *recording_);
}

Function Oracle::ReferenceKernel(const JudgeContext& judge, const Problem& problem,
                                 wire::Request::Rounding rounding) {
  return
      [&, rounding](std::span<const ops::Input> inputs) -> absl::StatusOr<std::vector<ops::Input>> {
        const v1::KernelCode& code = question_.plan.context.test.reference();
        Invocation invocation = ReferenceInvocation(code, problem, inputs);
        invocation.rounding = rounding;
        // A sound reference may hang or fail under another rounding, as one that iterates to a
        // fixed point does. That is no fault.
        const bool may_fail = rounding != wire::Request::ROUNDING_NEAREST;
        const Seconds timeout =
            may_fail ? std::min(question_.plan.timeout, Seconds(1) + 10 * reference_time_)
                     : question_.plan.timeout;
        Evidence evidence;
        const ErrorKinds no_errors;
        Target target = {&code, DeviceId::Cpu(), timeout, no_errors};
        target.role = wire::PythonCall::ROLE_REFERENCE;
        ASSAY_ASSIGN_OR_RETURN(const auto launched,
                               Launch(judge, target, problem, invocation, evidence));
        std::vector<ops::Input> outputs;
        for (int i = 0; launched && i < std::ssize(problem.outputs); ++i) {
          const ops::Input output = launched->staged.Output(i);
          outputs.push_back(CopyOf(Converted(output, Widened(output.type().dtype))));
          CheckAllWritten(outputs.back(), problem.outputs[i], evidence.checks);
        }
        for (const std::string& warning : evidence.details.warnings())
          warnings_.insert("in the reference: " + warning);
        if (!may_fail) reference_time_ = Seconds(evidence.details.timings().launch_seconds());
        if (evidence.passed()) return outputs;
        if (may_fail) return std::vector<ops::Input>();
        evidence.BlameJudge("the reference");
        fault_ = std::move(evidence);
        return FailedPrecondition("the reference gave no answer");
      };
}

bool Oracle::JustifiesLikelyBounds() const {
  const Problem& problem = question_.problem;
  const v1::Tolerance& tolerance = ToleranceOf(problem);
  // Given values have errors of their own.
  const auto is_given = [](const std::optional<ops::Input>& values) { return values.has_value(); };
  return problem.op->has_long_sums && IsInexact(problem.call.dtype) && !problem.has_overlaps() &&
         !tolerance.has_fixed() && !tolerance.has_preset() &&
         std::ranges::none_of(given_, is_given) &&
         std::ranges::all_of(problem.inputs, IsDrawnAlike);
}

void Oracle::Emit(ops::Expectation& expect, std::span<const ops::Input> outputs) const {
  recording_ && !HasManyAnswers() ? recording_->Replay(expect)
                                  : Compute(expect, is_likely_, outputs);
}

void Oracle::EmitWorstCase(ops::Expectation& expect) const {
  is_likely_ ? Compute(expect, /*likely=*/false) : Emit(expect);
}

void Oracle::Compute(ops::Expectation& expect, bool likely,
                     std::span<const ops::Input> outputs) const {
  const Problem& problem = question_.problem;
  // An empty tensor may still have 10^12 rows for the reference to walk.
  const auto is_empty = [](const TensorType& type) { return type.elements() == 0; };
  if (std::ranges::all_of(problem.call.outputs, is_empty)) return;
  Activity::Step("computing the reference");
  Substitute substitute(problem.call.outputs, given_, Substitute::kTruth, expect);
  const v1::Tolerance& tolerance = ToleranceOf(problem);
  ops::GiveAnswer(*problem.op,
                  {problem.call, question_.inputs, substitute, ComputeRoundoffOf(tolerance),
                   tolerance.compute() == v1::Tolerance::COMPUTE_TF32, likely,
                   std::ranges::all_of(problem.inputs, IsExactInAnyPrecision)},
                  outputs);
}

const Recording& Oracle::Record() {
  if (!recording_) {
    auto recording = std::make_unique<Recording>(question_.problem.call.outputs);
    Emit(*recording);
    recording_ = std::move(recording);
  }
  return *recording_;
}

}  // namespace assay::kernel_tests
