// layer_norm, rms_norm and their gradients. rms_norm is layer_norm with no mean and no bias.
#include <cmath>

#include "kernels/builtin/entry.h"
#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/scalar.h"

namespace assay::builtin {
namespace {

template <typename Real>
struct Moments {
  ASSAY_HOST_DEVICE Real Normalize(Real x) const { return (x - mean) * scale; }

  Real mean;
  Real scale;  // 1 over the standard deviation.
};

// A call's inputs, as rows to normalize.
template <typename T>
struct NormRows {
  using C = Compute<T>;

  // The walks go through x, the weight, and the last input: the bias or grad_out, if there is one.
  NormRows(const AssayCall* call, bool subtracts_mean)
      : x(Input<T>(call, 0)),
        weight(Input<T>(call, 1)),
        last(Input<T>(call, call->num_inputs - 1)),
        rows(WalkInputs(call, ~(kAllAxes << AxisOf(call)))),
        columns(WalkInputs(call, kAllAxes << AxisOf(call))),
        epsilon(static_cast<C>(FloatAttr(call, "epsilon"))),
        centred(subtracts_mean) {}

  static Walk<3> WalkInputs(const AssayCall* call, AxisSet axes) {
    const DLTensor* in = call->inputs;
    return WalkOver(in[0], axes, in[0], in[1], in[call->num_inputs - 1]);
  }

  struct Element {
    C x;
    C weight;
    C last;
  };

  ASSAY_HOST_DEVICE Element At(const Offsets<3>& row, int64_t column) const {
    const Offsets<3> at = columns.At(column);
    return {x[row[0] + at[0]], weight[at[1]], last[row[2] + at[2]]};
  }

  // The mean over a row of `term(element)`.
  template <typename Term>
  ASSAY_BODY C Average(Team team, const Offsets<3>& row, const Term& term) const {
    const auto each = [&](int64_t column) { return term(At(row, column)); };
    return team.Reduce(columns.size(), C{0}, each, Plus()) / static_cast<C>(columns.size());
  }

  ASSAY_BODY Moments<C> FindMoments(Team team, const Offsets<3>& row) const {
    const C mean = centred ? Average(team, row, [](Element e) { return e.x; }) : 0;
    const C variance = Average(team, row, [&](Element e) { return (e.x - mean) * (e.x - mean); });
    return {mean, 1 / std::sqrt(variance + epsilon)};
  }

  // How many rows have anything in them.
  int64_t FilledRows() const { return columns.size() == 0 ? 0 : rows.size(); }

  const T* x;
  const T* weight;
  const T* last;
  Walk<3> rows;
  Walk<3> columns;
  C epsilon;
  bool centred;
};

template <typename T>
AssayStatus NormOf(const AssayCall* call, bool centred) {
  const NormRows<T> in(call, centred);
  const int64_t length = in.columns.size();
  T* out = Output<T>(call, 0);
  ForEachRow(call, in.FilledRows(), length, [=] ASSAY_BODY(int64_t row, Team team) {
    const Offsets<3> at = in.rows.At(row);
    const Moments<Compute<T>> moments = in.FindMoments(team, at);
    team.ForEach(length, [&](int64_t column) {
      const auto [x, weight, bias] = in.At(at, column);
      out[row * length + column] = T(moments.Normalize(x) * weight + (in.centred ? bias : 0));
    });
  });
  return ASSAY_OK;
}

// Gives grad_x, and leaves each row's moments in the workspace.
template <typename T>
void NormInputGrad(const AssayCall* call, const NormRows<T>& in) {
  using C = Compute<T>;
  using Element = NormRows<T>::Element;
  const int64_t length = in.columns.size();
  auto* saved = static_cast<Moments<C>*>(call->workspace);
  T* grad_x = Output<T>(call, 0);
  ForEachRow(call, in.FilledRows(), length, [=] ASSAY_BODY(int64_t row, Team team) {
    const Offsets<3> at = in.rows.At(row);
    const Moments<C> moments = in.FindMoments(team, at);
    team.Once([&] { saved[row] = moments; });
    const auto grad = [](Element e) { return e.last * e.weight; };
    const C shift = in.centred ? in.Average(team, at, grad) : 0;
    const C tilt =
        in.Average(team, at, [&](Element e) { return grad(e) * moments.Normalize(e.x); });
    team.ForEach(length, [&](int64_t column) {
      const Element e = in.At(at, column);
      grad_x[row * length + column] =
          T((grad(e) - shift - moments.Normalize(e.x) * tilt) * moments.scale);
    });
  });
}

// Gives grad_weight and grad_bias, which are sums down the columns.
template <typename T>
void NormParameterGrads(const AssayCall* call, const NormRows<T>& in) {
  using C = Compute<T>;
  struct Sums {
    C weight;
    C bias;
  };
  const auto* saved = static_cast<const Moments<C>*>(call->workspace);
  T* grad_weight = Output<T>(call, 1);
  T* grad_bias = in.centred ? Output<T>(call, 2) : nullptr;
  ForEachRow(call, in.columns.size(), in.rows.size(), [=] ASSAY_BODY(int64_t column, Team team) {
    const auto term = [&](int64_t row) {
      const auto e = in.At(in.rows.At(row), column);
      return Sums{e.last * saved[row].Normalize(e.x), e.last};
    };
    const auto add = [](Sums a, Sums b) { return Sums{a.weight + b.weight, a.bias + b.bias}; };
    const Sums sums = team.Reduce(in.rows.size(), Sums{0, 0}, term, add);
    team.Once([&] {
      grad_weight[column] = T(sums.weight);
      if (in.centred) grad_bias[column] = T(sums.bias);
    });
  });
}

template <bool kCentred>
AssayStatus Norm(const AssayCall* call) {
  return DispatchInput<Floats>(call, [&]<typename T>() { return NormOf<T>(call, kCentred); });
}

template <bool kCentred>
AssayStatus NormGrad(const AssayCall* call) {
  return DispatchInput<Floats>(call, [&]<typename T>() {
    const NormRows<T> in(call, kCentred);
    NormInputGrad(call, in);
    NormParameterGrads(call, in);
    return ASSAY_OK;
  });
}

size_t NormGradWorkspace(const AssayCall* call) {
  const DLTensor& x = call->inputs[0];
  const int64_t length = assay_numel(&call->inputs[1]);
  const size_t each = Is<double>(x.dtype) ? sizeof(Moments<double>) : sizeof(Moments<float>);
  return length == 0 ? 0 : assay_numel(&x) / length * each;
}

}  // namespace

ASSAY_BUILTIN(layer_norm, LikeInput, Norm<true>)
ASSAY_BUILTIN(rms_norm, LikeInput, Norm<false>)
ASSAY_BUILTIN(layer_norm_grad, LikeInput, NormGrad<true>)
ASSAY_BUILTIN(rms_norm_grad, LikeInput, NormGrad<false>)
ASSAY_BUILTIN_WORKSPACE(layer_norm_grad, NormGradWorkspace)
ASSAY_BUILTIN_WORKSPACE(rms_norm_grad, NormGradWorkspace)

}  // namespace assay::builtin
