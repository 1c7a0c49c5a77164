#include "server/kernel_tests/judge/python_call.h"

#include <algorithm>
#include <utility>

#include "server/kernel_tests/expected/recording.h"

namespace assay::kernel_tests {
namespace {

void NameOutput(const std::string& name, std::optional<int> in_place_of, wire::Tensor& tensor) {
  tensor.set_name(name);
  if (in_place_of) tensor.set_in_place_of(*in_place_of);
}

void DescribeForwardOutputs(const Problem& forward, wire::PythonCall& call) {
  for (size_t i = 0; i < forward.outputs.size(); ++i) {
    wire::Tensor& tensor = *call.add_forward_outputs();
    NameOutput(forward.outputs[i].name, forward.outputs[i].in_place_of, tensor);
    SetWireType(forward.call.outputs[i], *tensor.mutable_type());
  }
}

void MarkAttrKinds(const ops::Operator& op, wire::Request& request) {
  for (wire::Attr& attr : *request.mutable_attrs()) {
    const auto spec = std::ranges::find(op.attrs, attr.name(), &ops::AttrSpec::name);
    if (spec == op.attrs.end()) continue;
    attr.set_is_boolean(spec->kind == ops::AttrSpec::kBool);
    attr.set_is_dtype(spec->kind == ops::AttrSpec::kText && DTypeNamed(attr.s()));
  }
}

}  // namespace

void MarkOptionalInput(const ops::Operator& op, wire::PythonCall& call) {
  const bool takes_the_inputs = call.role() == wire::PythonCall::ROLE_KERNEL ||
                                call.role() == wire::PythonCall::ROLE_REFERENCE;
  if (!takes_the_inputs || op.presence_of_last() == ops::InputSpec::kRequired) return;
  call.set_optional_input(std::string(op.inputs.back().name));
  call.set_required_inputs(static_cast<int>(op.inputs.size()) - 1);
}

void DescribeForPython(const Target& target, const Problem& problem, const Invocation& invocation,
                       wire::Request& request) {
  const Problem& forward = problem.forward ? *problem.forward : problem;
  const DType dtype = problem.call.dtype;
  const bool widens = target.role == wire::PythonCall::ROLE_REFERENCE && IsInexact(dtype);
  wire::PythonCall& call = *request.mutable_python();
  call.set_role(target.role);
  call.set_is_swept(target.is_swept);
  call.set_dtype(std::string(Name(widens ? Widened(dtype) : dtype)));
  // So that an allocation which becomes the first output shows what was not written.
  const DType first = invocation.outputs.empty() ? dtype : invocation.outputs[0].type.dtype;
  call.set_poison(static_cast<uint32_t>(PoisonOf(first, invocation.second_poison)));
  if (problem.forward) DescribeForwardOutputs(forward, call);
  if (forward.op != nullptr) {
    MarkAttrKinds(*forward.op, request);
    MarkOptionalInput(*forward.op, call);
  }
  if (forward.op != nullptr && target.role == wire::PythonCall::ROLE_KERNEL)
    call.set_op(forward.op->name);

  for (int i = 0; i < request.inputs_size(); ++i)
    request.mutable_inputs(i)->set_name(problem.inputs[i].name);
  for (int i = 0; i < request.outputs_size(); ++i) {
    NameOutput(problem.outputs[i].name, invocation.outputs[i].in_place_of,
               *request.mutable_outputs(i));
  }
}

absl::StatusOr<std::optional<Launched>> CallPlainly(const JudgeContext& judge, const Target& target,
                                                    const Problem& problem,
                                                    std::vector<ops::Input> inputs, uint64_t seed,
                                                    Evidence& evidence) {
  Invocation invocation{
      .entry = target.code->entry(),
      .attrs = &problem.call.attrs,
      .inputs = std::move(inputs),
      .outputs = {},
      .arrangement = {v1::LAYOUT_CONTIGUOUS, /*graph=*/false, target.device.is_gpu()},
      .launches = {{seed, 0}}};
  for (const TensorType& type : problem.call.outputs)
    invocation.outputs.push_back({type, std::nullopt});
  return Launch(judge, target, problem, invocation, evidence);
}

std::vector<ops::Input> WithOwnIntegers(std::span<const ops::Input> wide, const Problem& problem) {
  std::vector<ops::Input> inputs;
  for (size_t i = 0; i < wide.size(); ++i) {
    const DType own = problem.call.inputs[i].dtype;
    inputs.push_back(IsInexact(own) ? wide[i] : Converted(wide[i], own));
  }
  return inputs;
}

}  // namespace assay::kernel_tests
