#include "server/ops/rules/reduction.h"

#include <algorithm>

#include "server/ops/rules/rules.h"
#include "server/ops/sweep/row_space.h"
#include "server/ops/sweep/variants.h"

namespace assay::ops {
namespace {

absl::Status InferReduction(Call& call) {
  call.attrs.try_emplace("axes", AxisRange(0, call.inputs[0].rank()));
  ASSAY_RETURN_IF_ERROR(NormalizeAxisList(call, "axes"));
  Ints& axes = std::get<Ints>(call.attrs["axes"]);
  std::ranges::sort(axes);
  call.outputs = {{call.dtype, ReducedShape(call, axes)}};
  return absl::OkStatus();
}

}  // namespace

Shape ReducedShape(const Call& call, const Ints& axes) {
  Shape shape;
  for (int axis = 0; axis < call.inputs[0].rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      shape.push_back(call.inputs[0].shape[axis]);
    } else if (AttrOf<int64_t>(call, "keepdims") != 0) {
      shape.push_back(1);
    }
  }
  return shape;
}

void SetKeepdims(Variant& variant, int64_t keepdims) {
  if (keepdims != 0) variant.attrs["keepdims"] = keepdims;
}

Operator Reduction(std::string name, std::string summary, std::vector<DType> dtypes) {
  Operator op = {
      .name = std::move(name),
      .summary = std::move(summary),
      .inputs = {{"x"}},
      .outputs = {"out"},
      .attrs = {{"axes", AttrSpec::kInts, std::nullopt, "all axes"},
                {"keepdims", AttrSpec::kBool, int64_t{0}}},
      .dtypes = std::move(dtypes),
      .infer = InferReduction,
      .large = [](DType dtype, const Attrs&) { return LargeInput(dtype, {{"axes", Ints{1}}}); },
      .flops = FlopsPerElement(1)};
  SetRowSpace(op, {RowFamily::kSeveral, 2, SetKeepdims});
  return op;
}

}  // namespace assay::ops
