// sum, mean, max, argmax and cumsum.
#include "kernels/builtin/entry.h"
#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/scalar.h"

namespace assay::builtin {
namespace {

// The operators here have either `axis` or `axes`.
AxisSet ReducedAxes(const AssayCall* call) {
  if (assay_attr(call, "axis")) return 1U << AxisOf(call);
  AxisSet axes = 0;
  for (const int64_t axis : IntsAttr(call, "axes")) axes |= 1U << axis;
  return axes;
}

AssayTensorType ReducedType(const AssayCall* call, size_t /*index*/) {
  const DLTensor& x = call->inputs[0];
  const AxisSet axes = ReducedAxes(call);
  AssayTensorType type = MakeType(x.dtype);
  for (int axis = 0; axis < x.ndim; ++axis) {
    if (!(axes >> axis & 1)) {
      Append(type, x.shape[axis]);
    } else if (IntAttr(call, "keepdims")) {
      Append(type, 1);
    }
  }
  return type;
}

AssayTensorType ArgmaxType(const AssayCall* call, size_t index) {
  AssayTensorType type = ReducedType(call, index);
  type.dtype = kInt64;
  return type;
}

// The input as one row of terms for each element of the output.
template <typename T>
struct Terms {
  explicit Terms(const AssayCall* call)
      : data(Input<T>(call, 0)),
        rows(WalkOver(call->inputs[0], ~ReducedAxes(call), call->inputs[0])),
        columns(WalkOver(call->inputs[0], ReducedAxes(call), call->inputs[0])) {}

  ASSAY_HOST_DEVICE Compute<T> At(int64_t row_offset, int64_t column) const {
    return data[row_offset + columns.At(column)[0]];
  }

  const T* data;
  Walk<1> rows;
  Walk<1> columns;
};

template <typename T>
AssayStatus SumOf(const AssayCall* call, bool average) {
  using C = Compute<T>;
  const Terms<T> x(call);
  const int64_t length = x.columns.size();
  const C divisor = average ? static_cast<C>(length) : 1;
  T* out = Output<T>(call, 0);
  ForEachRow(call, x.rows.size(), length, [=] ASSAY_BODY(int64_t row, Team team) {
    const int64_t first = x.rows.At(row)[0];
    const C sum = team.Reduce(length, C{0}, [&](int64_t i) { return x.At(first, i); }, Plus());
    team.Once([&] { out[row] = static_cast<T>(sum / divisor); });
  });
  return ASSAY_OK;
}

AssayStatus Sum(const AssayCall* call) {
  return DispatchInput<Floats, int32_t, int64_t>(
      call, [&]<typename T>() { return SumOf<T>(call, /*average=*/false); });
}

AssayStatus Mean(const AssayCall* call) {
  return DispatchInput<Floats>(call,
                               [&]<typename T>() { return SumOf<T>(call, /*average=*/true); });
}

template <typename Value>
struct Candidate {
  Value value;
  int64_t index;
};

// NaN is the greatest value, and the first of equals wins, in whatever order they are merged.
struct Better {
  template <typename Value>
  ASSAY_HOST_DEVICE Candidate<Value> operator()(Candidate<Value> a, Candidate<Value> b) const {
    if (a.value > b.value) return a;
    if (b.value > a.value) return b;
    if (IsNan(a.value) != IsNan(b.value)) return IsNan(a.value) ? a : b;
    return a.index < b.index ? a : b;
  }
};

template <typename T>
AssayStatus GreatestOf(const AssayCall* call, bool wants_index) {
  const Terms<T> x(call);
  void* out = call->outputs[0].data;
  ForEachRow(call, x.rows.size(), x.columns.size(), [=] ASSAY_BODY(int64_t row, Team team) {
    const int64_t first = x.rows.At(row)[0];
    const auto candidate = [&](int64_t i) { return Candidate<Compute<T>>{x.At(first, i), i}; };
    const auto best = team.Reduce(x.columns.size(), candidate(0), candidate, Better());
    team.Once([&] {
      if (wants_index) {
        static_cast<int64_t*>(out)[row] = best.index;
      } else {
        static_cast<T*>(out)[row] = static_cast<T>(best.value);
      }
    });
  });
  return ASSAY_OK;
}

template <bool kWantsIndex>
AssayStatus Greatest(const AssayCall* call) {
  return DispatchInput<Integers, Floats>(
      call, [&]<typename T>() { return GreatestOf<T>(call, kWantsIndex); });
}

template <typename T>
AssayStatus CumsumOf(const AssayCall* call) {
  const DLTensor& input = call->inputs[0];
  const DLTensor& result = call->outputs[0];
  const int axis = AxisOf(call);
  const Walk<2> rows = WalkOver(input, ~(1U << axis), result, input);
  const Offsets<2> step = {result.strides[axis], input.strides[axis]};
  const int64_t length = input.shape[axis];
  const T* x = Input<T>(call, 0);
  T* out = Output<T>(call, 0);
  ForEach(call, length == 0 ? 0 : rows.size(), [=] ASSAY_BODY(int64_t row) {
    Offsets<2> at = rows.At(row);
    Compute<T> sum = 0;
    ASSAY_NO_UNROLL
    for (int64_t i = 0; i < length; ++i, at.Advance(step, 1)) {
      sum = Plus()(sum, static_cast<Compute<T>>(x[at[1]]));
      out[at[0]] = static_cast<T>(sum);
    }
  });
  return ASSAY_OK;
}

AssayStatus Cumsum(const AssayCall* call) {
  return DispatchInput<Floats, int32_t, int64_t>(call,
                                                 [&]<typename T>() { return CumsumOf<T>(call); });
}

}  // namespace

ASSAY_BUILTIN(sum, ReducedType, Sum)
ASSAY_BUILTIN(mean, ReducedType, Mean)
ASSAY_BUILTIN(max, ReducedType, Greatest<false>)
ASSAY_BUILTIN(argmax, ArgmaxType, Greatest<true>)
ASSAY_BUILTIN(cumsum, LikeInput, Cumsum)

}  // namespace assay::builtin
