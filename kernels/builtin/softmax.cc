// softmax, log_softmax and the gradient of softmax.
#include <cmath>

#include "kernels/builtin/entry.h"
#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/row.h"
#include "kernels/builtin/scalar.h"

namespace assay::builtin {
namespace {

// With kDense the compiler knows that both steps are 1, and can vectorize.
template <typename T, bool kDense>
void LaunchSoftmax(const AssayCall* call, bool logarithm) {
  using C = Compute<T>;
  const DLTensor& input = call->inputs[0];
  const DLTensor& result = call->outputs[0];
  const int axis = AxisOf(call);
  const int64_t length = input.shape[axis];
  const Walk<2> rows = WalkOver(input, ~(1U << axis), result, input);
  const Offsets<2> step = {result.strides[axis], input.strides[axis]};
  const T* x = Input<T>(call, 0);
  T* out = Output<T>(call, 0);
  ForEachRow(call, length == 0 ? 0 : rows.size(), length, [=] ASSAY_BODY(int64_t row, Team team) {
    const Offsets<2> at = rows.At(row);
    const auto load = [&](int64_t i) -> C { return x[at[1] + (kDense ? i : i * step[1])]; };
    const auto y = [&](int64_t i) -> T& { return out[at[0] + (kDense ? i : i * step[0])]; };
    const C greatest = RowMaximum<C>(team, length, load);
    const auto raise = [&](int64_t i) { return Exp(load(i) - greatest); };
    // If the output's type is the compute type, it can hold the exponentials until they are scaled.
    constexpr bool kKeeps = std::is_same_v<T, C>;
    const auto term = [&](int64_t i) {
      const C power = raise(i);
      if (kKeeps) y(i) = T(power);
      return power;
    };
    const C total = team.Reduce(length, C{0}, term, Plus());
    if (logarithm) {
      const C shift = std::log(total);
      team.ForEach(length, [&](int64_t i) { y(i) = T(load(i) - greatest - shift); });
    } else {
      const C scale = 1 / total;
      team.ForEach(length, [&](int64_t i) { y(i) = T((kKeeps ? C(y(i)) : raise(i)) * scale); });
    }
  });
}

template <bool kLogarithm>
AssayStatus Softmax(const AssayCall* call) {
  const int axis = AxisOf(call);
  const bool dense = call->inputs[0].strides[axis] == 1 && call->outputs[0].strides[axis] == 1;
  return DispatchInput<Floats>(call, [&]<typename T>() {
    if (dense) {
      LaunchSoftmax<T, true>(call, kLogarithm);
    } else {
      LaunchSoftmax<T, false>(call, kLogarithm);
    }
    return ASSAY_OK;
  });
}

template <typename T>
AssayStatus SoftmaxGradOf(const AssayCall* call) {
  using C = Compute<T>;
  const DLTensor& input = call->inputs[0];
  const DLTensor& upstream = call->inputs[1];
  const DLTensor& result = call->outputs[0];
  const int axis = AxisOf(call);
  const int64_t length = input.shape[axis];
  const Walk<3> rows = WalkOver(input, ~(1U << axis), result, input, upstream);
  const Offsets<3> step = {result.strides[axis], input.strides[axis], upstream.strides[axis]};
  const T* x = Input<T>(call, 0);
  const T* grad_out = Input<T>(call, 1);
  T* grad_x = Output<T>(call, 0);
  ForEachRow(call, length == 0 ? 0 : rows.size(), length, [=] ASSAY_BODY(int64_t row, Team team) {
    const Offsets<3> at = rows.At(row);
    const auto load = [&](int64_t i) -> C { return x[at[1] + i * step[1]]; };
    const auto grad = [&](int64_t i) -> C { return grad_out[at[2] + i * step[2]]; };
    const C greatest = RowMaximum<C>(team, length, load);
    const auto raise = [&](int64_t i) { return Exp(load(i) - greatest); };
    const C total = team.Reduce(length, C{0}, raise, Plus());
    const auto share = [&](int64_t i) { return raise(i) / total; };
    const C mean = team.Reduce(length, C{0}, [&](int64_t i) { return share(i) * grad(i); }, Plus());
    team.ForEach(length,
                 [&](int64_t i) { grad_x[at[0] + i * step[0]] = T(share(i) * (grad(i) - mean)); });
  });
  return ASSAY_OK;
}

AssayStatus SoftmaxGrad(const AssayCall* call) {
  return DispatchInput<Floats>(call, [&]<typename T>() { return SoftmaxGradOf<T>(call); });
}

}  // namespace

ASSAY_BUILTIN(softmax, LikeInput, Softmax<false>)
ASSAY_BUILTIN(log_softmax, LikeInput, Softmax<true>)
ASSAY_BUILTIN(softmax_grad, LikeInput, SoftmaxGrad)

}  // namespace assay::builtin
