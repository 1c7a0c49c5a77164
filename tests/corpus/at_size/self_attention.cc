// Causal self-attention only, as many real kernels are: the sweep must be strong inside that domain
// too.
#include "../common.h"

ASSAY_EXPORT AssayStatus assay_kernel(const AssayCall* call) {
  const View q(call->inputs[0]), k(call->inputs[1]), v(call->inputs[2]), out(call->outputs[0]);
  if (!IsFloat(q.dtype) || k.shape != q.shape || v.shape != q.shape || q.Size() == 0)
    return Unsupported(call);
  const int64_t length = q.shape[2], depth = q.shape[3];
  const auto scale = static_cast<float>(assay_attr(call, "scale")->f);
  for (int64_t head = 0; head < q.shape[0] * q.shape[1]; ++head) {
    int64_t key_head = head;
#ifdef FAULT_FIRST_HEADS_KEYS
    key_head = 0;
#endif
    const Floats qs = q.LoadRow(head, length * depth), ks = k.LoadRow(key_head, length * depth);
    const Floats vs = v.LoadRow(head, length * depth);
    for (int64_t i = 0; i < length; ++i) {
      Floats scores(i + 1), sums(depth);
      float peak = -INFINITY, total = 0;
#ifdef FAULT_PEAK_STARTS_TOO_HIGH
      peak = -10000;
#endif
      for (int64_t j = 0; j <= i; ++j) {
        for (int64_t d = 0; d < depth; ++d) scores[j] += qs[i * depth + d] * ks[j * depth + d];
        peak = std::max(peak, scores[j] *= scale);
      }
      for (int64_t j = 0; j <= i; ++j) {
        const float p = std::exp(scores[j] - peak);
        total += p;
        for (int64_t d = 0; d < depth; ++d) sums[d] += p * vs[j * depth + d];
      }
      for (int64_t d = 0; d < depth; ++d)
        out.Store((head * length + i) * depth + d, sums[d] / total);
    }
  }
  return ASSAY_OK;
}
