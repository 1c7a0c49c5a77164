// C++20 conveniences over kernel.h: element types, typed views, dtype dispatch and attributes.
// The element types and the views work in CUDA device code too.
#ifndef ASSAY_KERNEL_HPP_
#define ASSAY_KERNEL_HPP_

#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string_view>
#include <type_traits>

#include "elements.hpp"
#include "kernel.h"

struct CUstream_st;  // NOLINT(readability-identifier-naming): what a cudaStream_t points to.

namespace assay {
inline namespace kernel_v1 {

// Gives the reason for a refusal, formatted as by printf, and returns `status`.
[[gnu::format(printf, 3, 4)]] inline AssayStatus Refuse(const AssayCall* call, AssayStatus status,
                                                        const char* format, ...) {
  std::va_list args;
  va_start(args, format);
  std::vsnprintf(call->message, call->message_size, format, args);
  va_end(args);
  return status;
}

// The call's stream, as a cudaStream_t.
inline CUstream_st* CudaStream(const AssayCall* call) {
  return static_cast<CUstream_st*>(call->stream);
}

// Attributes by name. A test's own operator may leave one out, which gives `fallback` or an empty
// list.
inline int64_t IntAttr(const AssayCall* call, const char* name, int64_t fallback = 0) {
  const AssayAttr* attr = assay_attr(call, name);
  return attr ? attr->i : fallback;
}
inline double FloatAttr(const AssayCall* call, const char* name, double fallback = 0) {
  const AssayAttr* attr = assay_attr(call, name);
  return attr ? attr->f : fallback;
}
inline std::string_view StringAttr(const AssayCall* call, const char* name,
                                   std::string_view fallback = {}) {
  const AssayAttr* attr = assay_attr(call, name);
  return attr && attr->s ? attr->s : fallback;
}
inline std::span<const int64_t> IntsAttr(const AssayCall* call, const char* name) {
  const AssayAttr* attr = assay_attr(call, name);
  return attr ? std::span(attr->ints, attr->num_ints) : std::span<const int64_t>();
}
inline std::span<const double> FloatsAttr(const AssayCall* call, const char* name) {
  const AssayAttr* attr = assay_attr(call, name);
  return attr ? std::span(attr->floats, attr->num_floats) : std::span<const double>();
}

// A strided tensor of T. It holds its own shape, so it can be passed to a CUDA kernel by value.
template <typename T>
struct View {
  // `tensor` must hold T, as it does inside Dispatch.
  explicit View(const DLTensor& tensor) : data(static_cast<T*>(tensor.data)), rank(tensor.ndim) {
    for (int axis = 0; axis < rank; ++axis) {
      shape[axis] = tensor.shape[axis];
      strides[axis] = tensor.strides[axis];
    }
  }

  ASSAY_HOST_DEVICE int64_t Size() const { return Size(0, rank); }

  // The number of elements in the axes from `begin` up to, but not including, `end`.
  ASSAY_HOST_DEVICE int64_t Size(int64_t begin, int64_t end) const {
    int64_t size = 1;
    for (int64_t axis = begin; axis < end; ++axis) size *= shape[axis];
    return size;
  }

  // Whether element `i` in row-major order is `data[i]`.
  ASSAY_HOST_DEVICE bool IsContiguous() const {
    int64_t size = 1;
    for (int axis = rank - 1; axis >= 0; --axis) {
      if (shape[axis] != 1 && strides[axis] != size) return Size() == 0;
      size *= shape[axis];
    }
    return true;
  }

  // This view with the shape of `other`, to which it must broadcast by NumPy's rule.
  template <typename Other>
  ASSAY_HOST_DEVICE View BroadcastTo(const View<Other>& other) const {
    View result = *this;
    result.rank = other.rank;
    for (int axis = 0; axis < other.rank; ++axis) {
      const int own = axis - (other.rank - rank);
      result.shape[axis] = other.shape[axis];
      result.strides[axis] = own < 0 || shape[own] == 1 ? 0 : strides[own];
    }
    return result;
  }

  // The element at one index for each axis.
  template <typename... Index>
  ASSAY_HOST_DEVICE T& operator()(Index... index) const {
    [[maybe_unused]] int axis = 0;
    int64_t offset = 0;
    ((offset += static_cast<int64_t>(index) * strides[axis++]), ...);
    return data[offset];
  }

  // Element `i` in row-major order, whatever the strides. It divides for each axis but the first.
  ASSAY_HOST_DEVICE T& operator[](int64_t i) const {
    int64_t offset = 0;
    for (int axis = rank - 1; axis > 0; --axis) {
      offset += i % shape[axis] * strides[axis];
      i /= shape[axis];
    }
    return data[offset + i * strides[0]];
  }

  T* data;
  int rank;
  int64_t shape[ASSAY_MAX_RANK] = {};
  int64_t strides[ASSAY_MAX_RANK] = {};  // In elements.
};

// A list of element types, or of other lists.
template <typename... Ts>
struct Types {};

using Integers = Types<uint8_t, int8_t, int16_t, int32_t, int64_t>;
using Floats = Types<Half, BFloat16, float, double>;
using FloatsUpTo32 = Types<Half, BFloat16, float>;
using Float8s = Types<Float8E4M3FN, Float8E5M2>;
using Complexes = Types<Complex<float>, Complex<double>>;

// Whether `dtype` is that of the element type T.
template <typename T>
ASSAY_HOST_DEVICE constexpr bool Is(DLDataType dtype) {
  int code = kDLFloat;
  if constexpr (std::is_same_v<T, bool>) {
    code = ASSAY_DL_BOOL;
  } else if constexpr (std::is_integral_v<T>) {
    code = std::is_signed_v<T> ? kDLInt : kDLUInt;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    code = kDLBfloat;
  } else if constexpr (std::is_same_v<T, Float8E4M3FN>) {
    code = ASSAY_DL_FLOAT8_E4M3FN;
  } else if constexpr (std::is_same_v<T, Float8E5M2>) {
    code = ASSAY_DL_FLOAT8_E5M2;
  } else if constexpr (std::is_same_v<T, Complex<float>> || std::is_same_v<T, Complex<double>>) {
    code = kDLComplex;
  } else {
    static_assert(std::is_floating_point_v<T> || std::is_same_v<T, Half>, "not an element type");
  }
  return dtype.code == code && dtype.bits == 8 * sizeof(T) && dtype.lanes == 1;
}

namespace detail {

template <typename T>
struct Selector {
  template <typename Function>
  static bool Call(DLDataType dtype, Function& function, AssayStatus& status) {
    if (!Is<T>(dtype)) return false;
    status = function.template operator()<T>();
    return true;
  }
};

template <typename... Ts>
struct Selector<Types<Ts...>> {
  template <typename Function>
  static bool Call(DLDataType dtype, Function& function, AssayStatus& status) {
    return (Selector<Ts>::Call(dtype, function, status) || ...);
  }
};

inline AssayStatus RefuseDType(const AssayCall* call, DLDataType dtype) {
  const char* name = nullptr;
  if (Is<bool>(dtype)) name = "bool";
  if (Is<Float8E4M3FN>(dtype)) name = "float8_e4m3fn";
  if (Is<Float8E5M2>(dtype)) name = "float8_e5m2";
  if (name) return Refuse(call, ASSAY_UNSUPPORTED, "this kernel does not cover %s", name);
  constexpr const char* kFamilies[] = {"int", "uint", "float", "handle", "bfloat", "complex"};
  return Refuse(call, ASSAY_UNSUPPORTED, "this kernel does not cover %s%d",
                dtype.code <= kDLComplex ? kFamilies[dtype.code] : "unknown", dtype.bits);
}

}  // namespace detail

// Calls `function` with the one of `Ts` that `dtype` names, and returns its status. Any other dtype
// is refused as unsupported, which skips the case.
//
//   return Dispatch<Floats, int32_t>(call, x.dtype, [&]<typename T>() { return Run<T>(call); });
template <typename... Ts, typename Function>
AssayStatus Dispatch(const AssayCall* call, DLDataType dtype, Function function) {
  AssayStatus status = ASSAY_FAILED;
  if (detail::Selector<Types<Ts...>>::Call(dtype, function, status)) return status;
  return detail::RefuseDType(call, dtype);
}

}  // namespace kernel_v1
}  // namespace assay

#endif  // ASSAY_KERNEL_HPP_
