// silu_and_mul, gelu_and_mul and their gradients. The first half of each row is the gate.
#include "kernels/builtin/activation.h"
#include "kernels/builtin/entry.h"
#include "kernels/builtin/map.h"

namespace assay::builtin {
namespace {

template <typename Activation>
struct Gated {
  ASSAY_HOST_DEVICE auto operator()(auto gate, auto factor) const {
    return Activation()(gate) * factor;
  }
};

template <typename ActivationGrad>
struct GateGrad {
  ASSAY_HOST_DEVICE auto operator()(auto gate, auto factor, auto grad) const {
    return ActivationGrad()(gate, grad * factor);
  }
};

int64_t SecondHalfOffset(const DLTensor& tensor) {
  const int last = tensor.ndim - 1;
  return tensor.shape[last] / 2 * tensor.strides[last];
}

// The walk goes through `out`, `gate` and `factor`.
template <typename T, typename Activation>
void MapGated(const AssayCall* call, const Walk<3>& walk, T* out, const T* gate, const T* factor) {
  ForEachRun<T>(call, walk, [=] ASSAY_BODY(const Run<3>& run) {
    MapRun(Rounded<T, Gated<Activation>>(), run.count, Along(run, 0, out), Along(run, 1, gate),
           Along(run, 2, factor));
  });
}

template <typename Activation>
AssayStatus ActivateAndMul(const AssayCall* call) {
  const DLTensor& x = call->inputs[0];
  const DLTensor& out = call->outputs[0];
  if (assay_numel(&x) == 0) return ASSAY_OK;
  return DispatchInput<Floats>(call, [&]<typename T>() {
    const T* gate = Input<T>(call, 0);
    MapGated<T, Activation>(call, WalkOver(out, kAllAxes, out, x, x), Output<T>(call, 0), gate,
                            gate + SecondHalfOffset(x));
    return ASSAY_OK;
  });
}

template <typename T, typename Activation, typename ActivationGrad>
AssayStatus ActivateAndMulGradOf(const AssayCall* call) {
  const DLTensor& upstream = call->inputs[1];
  const Walk<3> walk = WalkOver(upstream, kAllAxes, call->outputs[0], call->inputs[0], upstream);
  if (walk.size() == 0) return ASSAY_OK;
  const T* gate = Input<T>(call, 0);
  const T* factor = gate + SecondHalfOffset(call->inputs[0]);
  const T* grad_out = Input<T>(call, 1);
  T* grad_x = Output<T>(call, 0);
  ForEachRun<T>(call, walk, [=] ASSAY_BODY(const Run<3>& run) {
    MapRun(Rounded<T, GateGrad<ActivationGrad>>(), run.count, Along(run, 0, grad_x),
           Along(run, 1, gate), Along(run, 1, factor), Along(run, 2, grad_out));
  });
  MapGated<T, Activation>(call, walk, grad_x + SecondHalfOffset(call->outputs[0]), gate, grad_out);
  return ASSAY_OK;
}

template <typename Activation, typename ActivationGrad>
AssayStatus ActivateAndMulGrad(const AssayCall* call) {
  return DispatchInput<Floats>(call, [&]<typename T>() {
    return ActivateAndMulGradOf<T, Activation, ActivationGrad>(call);
  });
}

AssayStatus GeluAndMul(const AssayCall* call) {
  return UsesTanh(call) ? ActivateAndMul<GeluTanh>(call) : ActivateAndMul<GeluErf>(call);
}

AssayStatus GeluAndMulGrad(const AssayCall* call) {
  return UsesTanh(call) ? ActivateAndMulGrad<GeluTanh, GeluTanhGrad>(call)
                        : ActivateAndMulGrad<GeluErf, GeluErfGrad>(call);
}

AssayTensorType GatedType(const AssayCall* call, size_t /*index*/) {
  AssayTensorType type = LikeInput(call, 0);
  type.shape[type.ndim - 1] /= 2;
  return type;
}

}  // namespace

ASSAY_BUILTIN(silu_and_mul, GatedType, ActivateAndMul<Silu>)
ASSAY_BUILTIN(silu_and_mul_grad, LikeInput, ActivateAndMulGrad<Silu, SiluGrad>)
ASSAY_BUILTIN(gelu_and_mul, GatedType, GeluAndMul)
ASSAY_BUILTIN(gelu_and_mul_grad, LikeInput, GeluAndMulGrad)

}  // namespace assay::builtin
