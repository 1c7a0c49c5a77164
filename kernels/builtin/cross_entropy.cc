// cross_entropy and its gradient.
#include <cmath>

#include "kernels/builtin/entry.h"
#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/row.h"
#include "kernels/builtin/scalar.h"

namespace assay::builtin {
namespace {

bool ReducesLosses(const AssayCall* call) { return StringAttr(call, "reduction") != "none"; }

class Labels {
 public:
  explicit Labels(const AssayCall* call)
      : labels_(call->inputs[1]),
        step_(call->inputs[1].strides[0]),
        ignored_(IntAttr(call, "ignore_index")) {}

  ASSAY_HOST_DEVICE int64_t At(int64_t row) const { return labels_.Read<int64_t>(row * step_); }
  ASSAY_HOST_DEVICE bool Ignores(int64_t row) const { return At(row) == ignored_; }

 private:
  AnyIndex labels_;
  int64_t step_;
  int64_t ignored_;
};

// Gives what the sum of the losses is divided by, in the first word of the workspace.
const int64_t* FindDivisor(const AssayCall* call) {
  const Labels labels(call);
  const bool averages = StringAttr(call, "reduction") == "mean";
  const int64_t rows = averages ? call->inputs[0].shape[0] : 0;
  auto* divisor = static_cast<int64_t*>(call->workspace);
  ForEachRow(call, 1, rows, [=] ASSAY_BODY(int64_t, Team team) {
    const auto counts = [&](int64_t row) -> int64_t { return labels.Ignores(row) ? 0 : 1; };
    const int64_t count = team.Reduce(rows, int64_t{0}, counts, Plus());
    team.Once([&] { *divisor = averages ? count : 1; });
  });
  return divisor;
}

template <typename T>
void FindLosses(const AssayCall* call, Compute<T>* losses) {
  using C = Compute<T>;
  const View<const T> logits(call->inputs[0]);
  const Labels labels(call);
  const int64_t length = logits.shape[1];
  const double share = FloatAttr(call, "label_smoothing");
  const auto smoothing = static_cast<C>(share);
  const auto confidence = static_cast<C>(1 - share);
  ForEachRow(call, logits.shape[0], length, [=] ASSAY_BODY(int64_t row, Team team) {
    C loss = 0;
    if (!labels.Ignores(row)) {
      const auto load = [&](int64_t i) -> C { return logits(row, i); };
      const C greatest = RowMaximum<C>(team, length, load);
      const auto gap = [&](int64_t i) { return greatest - load(i); };
      loss = std::log(SumOfPowers(team, length, greatest, load)) + confidence * gap(labels.At(row));
      // A masked logit has an infinite gap, which must not be multiplied by 0.
      if (smoothing != 0) {
        loss += smoothing * (team.Reduce(length, C{0}, gap, Plus()) / static_cast<C>(length));
      }
    }
    team.Once([&] { losses[row] = loss; });
  });
}

template <typename C>
void ReduceLosses(const AssayCall* call, const C* losses) {
  const int64_t* divisor = FindDivisor(call);
  const int64_t rows = call->inputs[0].shape[0];
  C* out = Output<C>(call, 0);
  ForEachRow(call, 1, rows, [=] ASSAY_BODY(int64_t, Team team) {
    const C sum = team.Reduce(rows, C{0}, [&](int64_t row) { return losses[row]; }, Plus());
    team.Once([&] { *out = sum / static_cast<C>(*divisor); });
  });
}

AssayStatus CrossEntropy(const AssayCall* call) {
  return DispatchInput<Floats>(call, [&]<typename T>() {
    const bool reduces = ReducesLosses(call);
    void* room = reduces ? static_cast<int64_t*>(call->workspace) + 1 : call->outputs[0].data;
    auto* losses = static_cast<Compute<T>*>(room);
    FindLosses<T>(call, losses);
    if (reduces) ReduceLosses(call, losses);
    return ASSAY_OK;
  });
}

template <typename T>
AssayStatus CrossEntropyGradOf(const AssayCall* call) {
  using C = Compute<T>;
  const View<const T> logits(call->inputs[0]);
  const Labels labels(call);
  const int64_t length = logits.shape[1];
  if (length == 0) return ASSAY_OK;
  const double share = FloatAttr(call, "label_smoothing");
  const auto other_target = static_cast<C>(share / length);
  const auto label_target = static_cast<C>(1 - share + share / length);
  const C* grad_out = Input<C>(call, 2);
  const int64_t grad_step = ReducesLosses(call) ? 0 : call->inputs[2].strides[0];
  const int64_t* divisor = FindDivisor(call);
  T* grad_logits = Output<T>(call, 0);
  ForEachRow(call, logits.shape[0], length, [=] ASSAY_BODY(int64_t row, Team team) {
    T* to = grad_logits + row * length;
    if (labels.Ignores(row)) {
      team.ForEach(length, [&](int64_t i) { to[i] = T(C{0}); });
      return;
    }
    const auto load = [&](int64_t i) -> C { return logits(row, i); };
    const C greatest = RowMaximum<C>(team, length, load);
    const C total = SumOfPowers(team, length, greatest, load);
    const C grad = grad_out[row * grad_step] / static_cast<C>(*divisor);
    const int64_t label = labels.At(row);
    team.ForEach(length, [&](int64_t i) {
      const C target = i == label ? label_target : other_target;
      to[i] = T((Exp(load(i) - greatest) / total - target) * grad);
    });
  });
  return ASSAY_OK;
}

AssayStatus CrossEntropyGrad(const AssayCall* call) {
  return DispatchInput<Floats>(call, [&]<typename T>() { return CrossEntropyGradOf<T>(call); });
}

AssayTensorType LossType(const AssayCall* call, size_t /*index*/) {
  const DLTensor& logits = call->inputs[0];
  AssayTensorType type = MakeType(Is<double>(logits.dtype) ? logits.dtype : kFloat32);
  if (!ReducesLosses(call)) Append(type, logits.shape[0]);
  return type;
}

size_t DivisorWorkspace(const AssayCall* /*call*/) { return sizeof(int64_t); }

size_t LossWorkspace(const AssayCall* call) {
  if (!ReducesLosses(call)) return 0;
  return DivisorWorkspace(call) + call->inputs[0].shape[0] * (LossType(call, 0).dtype.bits / 8);
}

}  // namespace

ASSAY_BUILTIN(cross_entropy, LossType, CrossEntropy)
ASSAY_BUILTIN(cross_entropy_grad, LikeInput, CrossEntropyGrad)
ASSAY_BUILTIN_WORKSPACE(cross_entropy, LossWorkspace)
ASSAY_BUILTIN_WORKSPACE(cross_entropy_grad, DivisorWorkspace)

}  // namespace assay::builtin
