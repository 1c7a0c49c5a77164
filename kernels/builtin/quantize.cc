// quantize.
#include <cmath>

#include "kernels/builtin/entry.h"
#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/row.h"
#include "kernels/builtin/scalar.h"

namespace assay::builtin {
namespace {

template <typename Real>
ASSAY_HOST_DEVICE int8_t SaturatedInt8(Real value) {
  return static_cast<int8_t>(std::rint(Max<Real>(Min<Real>(value, 127), -127)));
}

template <typename T>
AssayStatus QuantizeOf(const AssayCall* call) {
  using C = Compute<T>;
  const View<const T> x(call->inputs[0]);
  const int64_t groups = call->outputs[1].shape[1];
  const int64_t length = groups == 0 ? 0 : x.shape[1] / groups;
  const bool integral = Is<int8_t>(call->outputs[0].dtype);
  void* q = call->outputs[0].data;
  auto* scales = Output<float>(call, 1);
  ForEachRow(call, x.shape[0] * groups, length, [=] ASSAY_BODY(int64_t group, Team team) {
    const int64_t row = group / groups;
    const int64_t first = group % groups * length;
    const auto load = [&](int64_t i) -> C { return x(row, first + i); };
    const C greatest = RowMaximum<C>(team, length, [&](int64_t i) { return std::fabs(load(i)); });
    const auto exact = static_cast<float>(greatest / (integral ? 127 : 448));
    const float scale = exact > 0 ? exact : 1;  // Zeros must not be divided by 0.
    team.Once([&] { scales[group] = scale; });
    if (integral) {
      int8_t* to = static_cast<int8_t*>(q) + group * length;
      team.ForEach(length, [&](int64_t i) { to[i] = SaturatedInt8(load(i) / scale); });
    } else {
      Float8E4M3FN* to = static_cast<Float8E4M3FN*>(q) + group * length;
      team.ForEach(length, [&](int64_t i) { to[i] = Float8E4M3FN::Saturated(load(i) / scale); });
    }
  });
  return ASSAY_OK;
}

AssayStatus Quantize(const AssayCall* call) {
  return DispatchInput<Floats>(call, [&]<typename T>() { return QuantizeOf<T>(call); });
}

AssayTensorType QuantizeType(const AssayCall* call, size_t index) {
  AssayTensorType type =
      MakeType(index == 0 ? TargetDType(call) : kFloat32, ShapeOf(call->inputs[0]));
  const int64_t group = IntAttr(call, "group");
  if (index == 1) type.shape[1] = group == 0 ? 1 : type.shape[1] / group;
  return type;
}

}  // namespace

ASSAY_BUILTIN(quantize, QuantizeType, Quantize)

}  // namespace assay::builtin
