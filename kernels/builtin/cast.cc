// cast.
#include <type_traits>

#include "kernels/builtin/entry.h"
#include "kernels/builtin/map.h"
#include "kernels/builtin/scalar.h"

namespace assay::builtin {
namespace {

using CastInput = AnyInput<float, Half, BFloat16, double, int64_t, int32_t, int16_t, int8_t,
                           uint8_t, bool, Float8E4M3FN, Float8E5M2>;

template <typename T>
ASSAY_HOST_DEVICE T CastElement(const CastInput& x, int64_t offset, bool saturate) {
  if constexpr (std::is_same_v<T, Float8E4M3FN> || std::is_same_v<T, Float8E5M2>) {
    // An integer that a double cannot hold is far past the range, so this rounds only once.
    const auto value = x.Read<double>(offset);
    return saturate ? T::Saturated(value) : T(value);
  } else {
    return x.Read<T>(offset);
  }
}

template <typename T>
AssayStatus CastTo(const AssayCall* call) {
  const CastInput x(call->inputs[0]);
  const bool saturate = IntAttr(call, "saturate", 1) != 0;
  T* out = Output<T>(call, 0);
  const Walk<2> walk = WalkOver(call->outputs[0], kAllAxes, call->outputs[0], call->inputs[0]);
  ForEachRun<T>(call, walk, [=] ASSAY_BODY(const Run<2>& run) {
    ASSAY_NO_UNROLL
    for (int64_t i = 0; i < run.count; ++i) {
      out[run.first[0] + i * run.step[0]] =
          CastElement<T>(x, run.first[1] + i * run.step[1], saturate);
    }
  });
  return ASSAY_OK;
}

AssayStatus Cast(const AssayCall* call) {
  return Dispatch<bool, Integers, Floats, Float8s>(call, call->outputs[0].dtype,
                                                   [&]<typename T>() { return CastTo<T>(call); });
}

AssayTensorType CastType(const AssayCall* call, size_t /*index*/) {
  return MakeType(TargetDType(call), ShapeOf(call->inputs[0]));
}

}  // namespace

ASSAY_BUILTIN(cast, CastType, Cast)

}  // namespace assay::builtin
