// add_rms_norm. The norm sees the sum before it is rounded.
#include <cmath>

#include "kernels/builtin/entry.h"
#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/scalar.h"

namespace assay::builtin {
namespace {

template <typename T>
AssayStatus AddRmsNormOf(const AssayCall* call) {
  using C = Compute<T>;
  const DLTensor* in = call->inputs;
  const int last = in[0].ndim - 1;
  const int64_t length = in[0].shape[last];
  const Walk<2> rows = WalkOver(in[0], ~(1U << last), in[0], in[1]);
  const Offsets<3> step = {in[0].strides[last], in[1].strides[last], in[2].strides[0]};
  const auto epsilon = static_cast<C>(FloatAttr(call, "epsilon"));
  const auto weight_offset = static_cast<C>(FloatAttr(call, "weight_offset"));
  const T* x = Input<T>(call, 0);
  const T* residual = Input<T>(call, 1);
  const T* weight = Input<T>(call, 2);
  T* out = Output<T>(call, 0);
  T* sum = Output<T>(call, 1);
  ForEachRow(call, length == 0 ? 0 : rows.size(), length, [=] ASSAY_BODY(int64_t row, Team team) {
    const Offsets<2> at = rows.At(row);
    const auto add = [&](int64_t i) -> C {
      return x[at[0] + i * step[0]] + residual[at[1] + i * step[1]];
    };
    const C squares = team.Reduce(length, C{0}, [&](int64_t i) { return add(i) * add(i); }, Plus());
    const C scale = 1 / std::sqrt(squares / static_cast<C>(length) + epsilon);
    team.ForEach(length, [&](int64_t i) {
      const C total = add(i);
      out[row * length + i] = T(total * scale * (weight[i * step[2]] + weight_offset));
      sum[row * length + i] = T(total);
    });
  });
  return ASSAY_OK;
}

AssayStatus AddRmsNorm(const AssayCall* call) {
  return DispatchInput<Floats>(call, [&]<typename T>() { return AddRmsNormOf<T>(call); });
}

}  // namespace

ASSAY_BUILTIN(add_rms_norm, LikeInput, AddRmsNorm)

}  // namespace assay::builtin
