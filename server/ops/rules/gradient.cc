#include "server/ops/rules/gradient.h"

#include <memory>

#include "server/ops/registry.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/space.h"

namespace assay::ops {
namespace {

absl::Status InferGradient(const Operator& forward, Call& call) {
  Call forward_call = call;
  forward_call.inputs.pop_back();
  ASSAY_RETURN_IF_ERROR(forward.infer(forward_call));
  const Shape& wanted = forward_call.outputs[0].shape;
  if (call.inputs.back().shape != wanted) {
    return ValueError("grad_out has shape {}, but the output of {} has shape {}",
                      ShapeText(call.inputs.back().shape), forward.name, ShapeText(wanted));
  }
  call.attrs = std::move(forward_call.attrs);
  call.outputs.clear();
  for (size_t i = 0; i < forward.inputs.size(); ++i) {
    if (forward.inputs[i].role == InputSpec::kCase) call.outputs.push_back(call.inputs[i]);
  }
  return absl::OkStatus();
}

void AddGradOut(const Operator& forward, DType dtype, const Attrs& given, Variant& variant) {
  Call call{dtype, given};
  call.attrs.insert(variant.attrs.begin(), variant.attrs.end());
  for (const Variant::Tensor& input : variant.inputs) call.inputs.push_back(input.type);
  // If the forward call is refused, so is the gradient's, whatever the shape of `grad_out`.
  const TensorType type = Resolve(forward, call).ok() ? call.outputs[0] : TensorType{dtype, {}};
  variant.inputs.push_back({type, GradOutFill(variant.inputs[0].fill)});
}

}  // namespace

Fill GradOutFill(const Fill& first_input) {
  if (const auto* uniform = std::get_if<Fill::Uniform>(&first_input.kind)) {
    if (uniform->low > 0) return {Fill::Uniform{0.5, 1.5}};
  }
  if (std::holds_alternative<Fill::Integers>(first_input.kind)) return {Fill::Integers{-3, 3}};
  return {};
}

Operator GradientOf(const Operator& forward, decltype(Operator::sweep) sweep) {
  const auto shared = std::make_shared<const Operator>(forward);
  Operator op{.name = forward.gradient,
              .summary = fmt::format("The gradient of `{}`.", forward.name),
              .inputs = forward.inputs,
              .attrs = forward.attrs,
              .dtypes = FloatDTypes(),
              .has_long_sums = forward.has_long_sums,
              .check_values = forward.check_values};
  for (const InputSpec& input : forward.inputs) {
    if (input.role == InputSpec::kCase) op.outputs.push_back(fmt::format("grad_{}", input.name));
  }
  for (InputSpec& input : op.inputs) input.presence = InputSpec::kRequired;
  op.inputs.push_back({"grad_out"});
  op.infer = [shared](Call& call) { return InferGradient(*shared, call); };
  if (!sweep) sweep = forward.sweep;
  op.sweep = [shared, sweep = std::move(sweep)](DType dtype, const Attrs& given) {
    std::vector<Variant> variants = sweep(dtype, given);
    for (Variant& variant : variants) AddGradOut(*shared, dtype, given, variant);
    return variants;
  };
  op.dims = forward.dims;
  op.space = [shared](DType dtype, const Attrs& given, const std::vector<Variant>& written) {
    Space space = shared->space(dtype, given, written);
    const auto with_grad_out = [&](const auto& make) {
      return [=](const auto& wanted) {
        Variant variant = make(wanted);
        AddGradOut(*shared, dtype, given, variant);
        return variant;
      };
    };
    // It has twice the products, and about half as many tensors again.
    space.cost = [forward_cost = space.cost](const Point& point) {
      const Cost cost = forward_cost(point);
      return Cost{1.5 * cost.elements, 2 * cost.multiply_adds};
    };
    space.make = with_grad_out(space.make);
    space.shaped = with_grad_out(space.shaped);
    return space;
  };
  if (forward.flops) op.flops = [shared](const Call& call) { return 2 * shared->flops(call); };
  return op;
}

}  // namespace assay::ops
