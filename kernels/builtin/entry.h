// What every built-in operator needs: its exports, its tensors, and the common shape rules.
#ifndef ASSAY_KERNELS_BUILTIN_ENTRY_H_
#define ASSAY_KERNELS_BUILTIN_ENTRY_H_

#include <assay/kernel.hpp>
#include <cstdint>
#include <span>
#include <string_view>

// Exports `assay_<op>` and `assay_<op>_shape`. `type_rule(call, index)` gives an output's type, and
// the last argument is the function that runs the operator.
#define ASSAY_BUILTIN(op, type_rule, ...)                                                    \
  ASSAY_EXPORT AssayStatus assay_##op(const AssayCall* call) { return (__VA_ARGS__)(call); } \
  ASSAY_EXPORT AssayStatus assay_##op##_shape(const AssayCall* call, size_t index,           \
                                              AssayTensorType* type) {                       \
    *type = (type_rule)(call, index);                                                        \
    return ASSAY_OK;                                                                         \
  }

// Exports `assay_<op>_workspace`. `size_rule(call)` gives the bytes.
#define ASSAY_BUILTIN_WORKSPACE(op, size_rule) \
  ASSAY_EXPORT size_t assay_##op##_workspace(const AssayCall* call) { return (size_rule)(call); }

namespace assay::builtin {

inline constexpr DLDataType kInt32 = {kDLInt, 32, 1};
inline constexpr DLDataType kInt64 = {kDLInt, 64, 1};
inline constexpr DLDataType kFloat32 = {kDLFloat, 32, 1};

template <typename T>
const T* Input(const AssayCall* call, size_t index) {
  return static_cast<const T*>(call->inputs[index].data);
}

template <typename T>
T* Output(const AssayCall* call, size_t index) {
  return static_cast<T*>(call->outputs[index].data);
}

// Dispatches on the dtype of the first input.
template <typename... Ts, typename Function>
AssayStatus DispatchInput(const AssayCall* call, Function function) {
  return Dispatch<Ts...>(call, call->inputs[0].dtype, function);
}

inline int AxisOf(const AssayCall* call) { return static_cast<int>(IntAttr(call, "axis")); }

// The dtype that the attribute `to` names.
inline DLDataType TargetDType(const AssayCall* call) {
  struct Named {
    std::string_view name;
    DLDataType dtype;
  };
  static constexpr Named kTargets[] = {
      {"bool", {ASSAY_DL_BOOL, 8, 1}},
      {"uint8", {kDLUInt, 8, 1}},
      {"int8", {kDLInt, 8, 1}},
      {"int16", {kDLInt, 16, 1}},
      {"int32", kInt32},
      {"int64", kInt64},
      {"float8_e4m3fn", {ASSAY_DL_FLOAT8_E4M3FN, 8, 1}},
      {"float8_e5m2", {ASSAY_DL_FLOAT8_E5M2, 8, 1}},
      {"float16", {kDLFloat, 16, 1}},
      {"bfloat16", {kDLBfloat, 16, 1}},
      {"float32", kFloat32},
      {"float64", {kDLFloat, 64, 1}},
  };
  for (const Named& target : kTargets) {
    if (target.name == StringAttr(call, "to")) return target.dtype;
  }
  return {};
}

inline std::span<const int64_t> ShapeOf(const DLTensor& tensor) {
  return {tensor.shape, static_cast<size_t>(tensor.ndim)};
}

inline void Append(AssayTensorType& type, int64_t length) { type.shape[type.ndim++] = length; }

inline void Append(AssayTensorType& type, std::span<const int64_t> lengths) {
  for (const int64_t length : lengths) Append(type, length);
}

inline AssayTensorType MakeType(DLDataType dtype, std::span<const int64_t> shape = {}) {
  AssayTensorType type = {dtype, 0, {}};
  Append(type, shape);
  return type;
}

inline AssayTensorType BroadcastWith(const AssayTensorType& type, std::span<const int64_t> shape) {
  const auto rank = static_cast<int>(shape.size());
  AssayTensorType result = MakeType(type.dtype);
  for (int back = rank > type.ndim ? rank : type.ndim; back > 0; --back) {
    const int64_t own = back <= type.ndim ? type.shape[type.ndim - back] : 1;
    Append(result, own == 1 && back <= rank ? shape[rank - back] : own);
  }
  return result;
}

// Output `index` has the type of input `index`, as every gradient does.
inline AssayTensorType LikeInput(const AssayCall* call, size_t index) {
  return MakeType(call->inputs[index].dtype, ShapeOf(call->inputs[index]));
}

// The first input's dtype, and the shape to which it and the second broadcast.
inline AssayTensorType LikeBroadcast(const AssayCall* call, size_t /*index*/) {
  return BroadcastWith(LikeInput(call, 0), ShapeOf(call->inputs[1]));
}

}  // namespace assay::builtin

#endif  // ASSAY_KERNELS_BUILTIN_ENTRY_H_
