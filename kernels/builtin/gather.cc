// gather and its gradient.
#include "kernels/builtin/entry.h"
#include "kernels/builtin/map.h"
#include "kernels/builtin/scalar.h"

namespace assay::builtin {
namespace {

// Goes through `picked`, which has the shape of gather's output, then `source` without the
// gathered axis, then the indices.
Walk<3> WalkPicks(const AssayCall* call, const DLTensor& picked, const DLTensor& source) {
  const DLTensor& index = call->inputs[1];
  const int axis = AxisOf(call);
  Walk<3> walk;
  for (int i = 0; i < picked.ndim; ++i) {
    if (i >= axis && i < axis + index.ndim) {
      walk.Add(picked.shape[i], {picked.strides[i], 0, index.strides[i - axis]});
    } else {
      const int own = i < axis ? i : i - index.ndim + 1;
      walk.Add(picked.shape[i], {picked.strides[i], source.strides[own], 0});
    }
  }
  return walk;
}

class Picker {
 public:
  Picker(const AssayCall* call, const DLTensor& source)
      : index_(call->inputs[1]),
        length_(source.shape[AxisOf(call)]),
        stride_(source.strides[AxisOf(call)]) {}

  // The offset in the source of element `i` of a run from WalkPicks.
  ASSAY_HOST_DEVICE int64_t Source(const Run<3>& run, int64_t i) const {
    const auto index = index_.Read<int64_t>(run.first[2] + i * run.step[2]);
    return run.first[1] + i * run.step[1] + (index < 0 ? index + length_ : index) * stride_;
  }

 private:
  AnyIndex index_;
  int64_t length_;
  int64_t stride_;
};

template <typename T>
AssayStatus GatherOf(const AssayCall* call) {
  const Picker picker(call, call->inputs[0]);
  const T* x = Input<T>(call, 0);
  T* out = Output<T>(call, 0);
  const Walk<3> walk = WalkPicks(call, call->outputs[0], call->inputs[0]);
  ForEachRun<T>(call, walk, [=] ASSAY_BODY(const Run<3>& run) {
    const Strided<T> to = Along(run, 0, out);
    if (run.step[2] == 0) {  // One index picks the whole run.
      MapRun(Identity(), run.count, to, Strided<const T>{x + picker.Source(run, 0), run.step[1]});
      return;
    }
    ASSAY_NO_UNROLL
    for (int64_t i = 0; i < run.count; ++i) to.data[i * to.step] = x[picker.Source(run, i)];
  });
  return ASSAY_OK;
}

AssayStatus Gather(const AssayCall* call) {
  return DispatchSize(call, call->inputs[0].dtype, [&]<typename T>() { return GatherOf<T>(call); });
}

AssayTensorType GatherType(const AssayCall* call, size_t /*index*/) {
  const std::span shape = ShapeOf(call->inputs[0]);
  AssayTensorType type = MakeType(call->inputs[0].dtype, shape.first(AxisOf(call)));
  Append(type, ShapeOf(call->inputs[1]));
  Append(type, shape.subspan(AxisOf(call) + 1));
  return type;
}

template <typename Real>
ASSAY_BODY void Accumulate(Real* sum, Real value) {
  AtomicAdd(sum, value);
}

template <typename Real>
ASSAY_BODY void Accumulate(Complex<Real>* sum, Complex<Real> value) {
  AtomicAdd(&sum->real, value.real);
  AtomicAdd(&sum->imag, value.imag);
}

// Adds grad_out into `sums`, which is laid out as grad_x.
template <typename T>
void ScatterAdd(const AssayCall* call, Compute<T>* sums) {
  const Picker picker(call, call->outputs[0]);
  const T* grad = Input<T>(call, 2);
  const Walk<3> walk = WalkPicks(call, call->inputs[2], call->outputs[0]);
  ForEachRun<T>(call, walk, [=] ASSAY_BODY(const Run<3>& run) {
    ASSAY_NO_UNROLL
    for (int64_t i = 0; i < run.count; ++i) {
      const Compute<T> value = grad[run.first[0] + i * run.step[0]];
      Accumulate(sums + picker.Source(run, i), value);
    }
  });
}

template <typename T>
void RoundSums(const AssayCall* call, int64_t count, const float* sums, T* out) {
  ForEach(call, count, [=] ASSAY_BODY(int64_t i) { out[i] = T(sums[i]); });
}

// The 16-bit types are summed as floats, in the workspace.
template <typename T>
AssayStatus GatherGradOf(const AssayCall* call) {
  constexpr bool kWidened = !std::is_same_v<T, Compute<T>>;
  const int64_t count = assay_numel(&call->outputs[0]);
  auto* sums = static_cast<Compute<T>*>(kWidened ? call->workspace : call->outputs[0].data);
  Zero(call, sums, count * sizeof(*sums));
  ScatterAdd<T>(call, sums);
  if constexpr (kWidened) RoundSums(call, count, sums, Output<T>(call, 0));
  return ASSAY_OK;
}

AssayStatus GatherGrad(const AssayCall* call) {
  return DispatchInput<Floats, Complexes>(call,
                                          [&]<typename T>() { return GatherGradOf<T>(call); });
}

size_t GatherGradWorkspace(const AssayCall* call) {
  const DLTensor& x = call->inputs[0];
  return x.dtype.bits == 16 ? assay_numel(&x) * sizeof(float) : 0;
}

}  // namespace

ASSAY_BUILTIN(gather, GatherType, Gather)
ASSAY_BUILTIN(gather_grad, LikeInput, GatherGrad)
ASSAY_BUILTIN_WORKSPACE(gather_grad, GatherGradWorkspace)

}  // namespace assay::builtin
