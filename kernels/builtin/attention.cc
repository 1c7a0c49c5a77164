// attention, with an online softmax, so that it needs no room for the scores.
#include <cmath>

#include "kernels/builtin/entry.h"
#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/scalar.h"

namespace assay::builtin {
namespace {

// Computes one slice of one query's output. A slice is short enough to be summed in a local array.
template <typename T>
class AttentionSlice {
 public:
  explicit AttentionSlice(const AssayCall* call)
      : q_(call->inputs[0]),
        k_(call->inputs[1]),
        v_(call->inputs[2]),
        out_(call->outputs[0]),
        slices_((out_.shape[3] + kWidth - 1) / kWidth),
        scale_(static_cast<C>(FloatAttr(call, "scale"))),
        causal_(IntAttr(call, "causal") != 0) {}

  int64_t Count() const { return out_.Size(0, 3) * slices_; }

  ASSAY_HOST_DEVICE void operator()(int64_t index) const {
    const int64_t first = index % slices_ * kWidth;
    const int64_t row = index / slices_;
    const int64_t query = row % q_.shape[2];
    const int64_t head = row / q_.shape[2] % q_.shape[1];
    const int64_t batch = row / q_.shape[2] / q_.shape[1];
    const int64_t key_head = head / (q_.shape[1] / k_.shape[1]);
    const int64_t keys = causal_ && query < k_.shape[2] ? query + 1 : k_.shape[2];
    const int64_t width = out_.shape[3] - first < kWidth ? out_.shape[3] - first : kWidth;

    C sums[kWidth] = {};
    C total = 0;
    C greatest = -INFINITY;
    for (int64_t key = 0; key < keys; ++key) {
      const C score = scale_ * Dot(q_.shape[3], &q_(batch, head, query, 0), q_.strides[3],
                                   &k_(batch, key_head, key, 0), k_.strides[3]);
      // The sums so far are scaled down whenever a greater score turns up.
      const bool greater = score > greatest;
      const C ratio = Exp(-std::fabs(score - greatest));
      const C shrink = greater ? ratio : 1;
      const C weight = greater ? 1 : ratio;
      if (greater) greatest = score;
      total = total * shrink + weight;
      const T* values = &v_(batch, key_head, key, first);
      ASSAY_NO_UNROLL
      for (int64_t i = 0; i < width; ++i) {
        sums[i] = sums[i] * shrink + weight * values[i * v_.strides[3]];
      }
    }
    ASSAY_NO_UNROLL
    for (int64_t i = 0; i < width; ++i) out_(batch, head, query, first + i) = T(sums[i] / total);
  }

 private:
  using C = Compute<T>;
  static constexpr int64_t kWidth = 64;

  View<const T> q_;
  View<const T> k_;
  View<const T> v_;
  View<T> out_;
  int64_t slices_;
  C scale_;
  bool causal_;
};

AssayStatus Attention(const AssayCall* call) {
  return DispatchInput<Floats>(call, [&]<typename T>() {
    const AttentionSlice<T> slice(call);
    ForEach(call, slice.Count(), slice);
    return ASSAY_OK;
  });
}

AssayTensorType AttentionType(const AssayCall* call, size_t /*index*/) {
  AssayTensorType type = LikeInput(call, 0);
  type.shape[3] = call->inputs[2].shape[3];
  return type;
}

}  // namespace

ASSAY_BUILTIN(attention, AttentionType, Attention)

}  // namespace assay::builtin
