#include "server/kernel_tests/judge/completion.h"

#include <memory>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/text.h"
#include "server/kernel_tests/expected/estimate.h"
#include "server/kernel_tests/judge/inputs.h"
#include "server/kernel_tests/judge/python_call.h"
#include "server/kernel_tests/plan/footprint.h"

namespace assay::kernel_tests {
namespace {

using Types = std::vector<TensorType>;

// A runner may say anything.
absl::StatusOr<Types> CheckedTypes(
    const google::protobuf::RepeatedPtrField<wire::TensorType>& said) {
  constexpr int kMostTensors = 64;
  if (said.empty()) return InvalidArgument("it returned no tensor");
  if (said.size() > kMostTensors)
    return InvalidArgument("it returned over {} tensors", kMostTensors);
  Types types;
  for (const wire::TensorType& type : said) {
    const std::optional<DType> dtype = FromDlType({type.code(), type.bits()});
    if (!dtype) return InvalidArgument("result {} has a dtype that assay lacks", types.size());
    if (type.shape_size() > kMaxRank) {
      return InvalidArgument("result {} has rank {}, above {}", types.size(), type.shape_size(),
                             kMaxRank);
    }
    types.push_back({*dtype, Shape(type.shape().begin(), type.shape().end())});
    ASSAY_RETURN_IF_ERROR(CheckSize(types.back()));
  }
  return types;
}

// The dtype of an output for which a reference returned `wide`.
DType NarrowedTo(DType dtype, DType wide) {
  if (!IsInexact(wide)) return wide;
  const DType real = IsInexact(dtype) ? RealOf(dtype) : DType::kFloat32;
  if (!IsComplex(wide)) return real;
  return real == DType::kFloat64 ? DType::kComplex128 : DType::kComplex64;
}

// Each step gives false if `evidence_` says why the problem cannot be completed.
class Completer {
 public:
  Completer(const JudgeContext& judge, const TestPlan& plan, uint64_t seed, Evidence& evidence)
      : judge_(judge), plan_(plan), test_(plan.context.test), seed_(seed), evidence_(evidence) {}

  absl::StatusOr<bool> Complete(Problem& problem) {
    problem.is_open = false;
    if (problem.forward) return CompleteGradient(problem);
    if (test_.has_make_inputs()) {
      ASSAY_ASSIGN_OR_RETURN(const bool made, MakeInputs(problem));
      if (!made) return Blame("`make_inputs`");
    }
    Types returned;
    if (HasOpenOutputs(test_)) {
      ASSAY_ASSIGN_OR_RETURN(const bool found, FindOutputs(problem, returned));
      if (!found) return test_.has_reference() && Blame("the reference");
    }
    return (Holds(AddOutputs(plan_.context, problem, returned)) && Fits(problem)) ||
           Blame("the test");
  }

 private:
  absl::StatusOr<bool> CompleteGradient(Problem& problem) {
    auto forward = std::make_shared<Problem>(*problem.forward);
    ASSAY_ASSIGN_OR_RETURN(const bool completed, Complete(*forward));
    if (!completed) return false;
    problem.refusal = forward->refusal;
    if (!problem.refusal.ok()) return true;
    absl::StatusOr<Problem> gradient = GradientOf(plan_.context, std::move(forward));
    if (!gradient.ok()) {
      evidence_.unsupported = Message(gradient.status());
      return false;
    }
    problem = *std::move(gradient);
    return Fits(problem) || Blame("the test");
  }

  // Once for the types, and again with the same seed for the values.
  absl::StatusOr<bool> MakeInputs(Problem& problem) {
    const Target target = OnCpu(test_.make_inputs(), wire::PythonCall::ROLE_MAKE_INPUTS);
    Problem making = {.op = problem.op, .call = problem.call};
    for (const auto& [name, size] : problem.dims) making.call.attrs[name] = size;
    Types types;
    ASSAY_ASSIGN_OR_RETURN(const bool asked, AskTypes(target, making, {}, types));
    if (!asked) return false;
    for (size_t i = 0; i < types.size(); ++i) {
      making.outputs.push_back(
          {.name = fmt::format("result {}", i), .tolerance = &test_.tolerance()});
    }
    making.call.outputs = types;
    if (!Fits({.call = {problem.call.dtype, {}, types, types}})) return false;
    ASSAY_ASSIGN_OR_RETURN(const auto launched, CallPlainly(judge_, target, making, {},
                                                            MakerSeed(test_, seed_), evidence_));
    if (!launched) return false;
    std::vector<ops::Input> made;
    made.reserve(types.size());
    for (int i = 0; i < std::ssize(types); ++i) made.push_back(CopyOf(launched->staged.Output(i)));
    return Holds(AddMadeInputs(plan_.context, made, problem));
  }

  absl::StatusOr<bool> FindOutputs(const Problem& problem, Types& types) {
    ASSAY_ASSIGN_OR_RETURN(std::vector<ops::Input> inputs, InputsOf(test_, problem, seed_));
    if (!test_.has_reference()) return AskTypes(OwnKernel(), problem, std::move(inputs), types);
    const Target target = OnCpu(test_.reference(), wire::PythonCall::ROLE_REFERENCE);
    ASSAY_ASSIGN_OR_RETURN(
        const bool asked,
        AskTypes(target, problem, WithOwnIntegers(WidenAll(inputs), problem), types));
    for (TensorType& type : types) type.dtype = NarrowedTo(problem.call.dtype, type.dtype);
    return asked;
  }

  absl::StatusOr<bool> AskTypes(const Target& target, const Problem& problem,
                                std::vector<ops::Input> inputs, Types& types) {
    ASSAY_ASSIGN_OR_RETURN(const auto launched,
                           CallPlainly(judge_, target, problem, std::move(inputs),
                                       MakerSeed(test_, seed_), evidence_));
    if (!launched || !evidence_.checks.ok()) return false;
    absl::StatusOr<Types> checked = CheckedTypes(launched->returned);
    if (checked.ok()) types = *checked;
    return Holds(checked.status());
  }

  Target OnCpu(const v1::KernelCode& code, wire::PythonCall::Role role) const {
    return {.code = &code,
            .device = DeviceId::Cpu(),
            .timeout = plan_.timeout,
            .expected_errors = no_errors_,
            .role = role};
  }

  // On a device of the test's that the host has; some case of the problem is running on one.
  Target OwnKernel() const {
    const auto is_here = [&](const PlannedDevice& planned) {
      const DeviceId device = planned.parts[0];
      return judge_.runners.WhyMissing(device, plan_.CodeFor(device)).empty();
    };
    const DeviceId device =
        std::ranges::find_if(plan_.devices.begin(), plan_.devices.end() - 1, is_here)->parts[0];
    return {plan_.CodeFor(device), device, plan_.timeout, no_errors_};
  }

  bool Fits(const Problem& problem) {
    return Holds(CheckLimits(plan_, problem, judge_.options, judge_.limits));
  }

  bool Holds(const absl::Status& status) {
    if (!status.ok()) evidence_.checks.Fail(CheckId::kError, Message(status));
    return status.ok();
  }

  bool Blame(std::string_view who) {
    evidence_.BlameJudge(who);
    return false;
  }

  const JudgeContext& judge_;
  const TestPlan& plan_;
  const v1::KernelTest& test_;
  const uint64_t seed_;
  Evidence& evidence_;
  const ErrorKinds no_errors_;
};

}  // namespace

absl::StatusOr<std::optional<Problem>> CompleteProblem(const JudgeContext& judge,
                                                       const TestPlan& plan, const Problem& open,
                                                       uint64_t seed, Evidence& evidence) {
  Problem problem = open;
  ASSAY_ASSIGN_OR_RETURN(const bool completed,
                         Completer(judge, plan, seed, evidence).Complete(problem));
  return completed ? std::optional(std::move(problem)) : std::nullopt;
}

}  // namespace assay::kernel_tests
