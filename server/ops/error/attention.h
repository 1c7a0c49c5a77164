// The references of attention and its gradient, with their bounds.
#ifndef ASSAY_SERVER_OPS_ERROR_ATTENTION_H_
#define ASSAY_SERVER_OPS_ERROR_ATTENTION_H_

#include <algorithm>

#include "server/ops/rules/rules.h"

namespace assay::ops {

struct AttentionSizes {
  static AttentionSizes Of(const Call& call) {
    const Shape& q = call.inputs[0].shape;
    const Shape& k = call.inputs[1].shape;
    return {q[0], q[1], k[1], q[2], k[2], q[3], call.inputs[2].shape[3]};
  }

  int64_t batch;
  int64_t heads;
  int64_t key_heads;
  int64_t queries;
  int64_t keys;
  int64_t depth;
  int64_t value_depth;
};

// Which keys each query sees.
class AttentionMask {
 public:
  explicit AttentionMask(const Call& call)
      : keys_(call.inputs[1].shape[2]),
        causal_(AttrOf<int64_t>(call, "causal") != 0),
        shift_(AttrOf<std::string>(call, "causal_align") == "bottom_right"
                   ? keys_ - call.inputs[0].shape[2]
                   : 0),
        window_(AttrOf<int64_t>(call, "window")) {}

  Run SeenBy(int64_t query) const {
    if (!causal_) return {0, keys_};
    const int64_t end = query + shift_ + 1;
    const int64_t first = window_ > 0 && window_ < end ? std::min(end - window_, keys_) : 0;
    return {first, std::clamp(end, first, keys_) - first};
  }

 private:
  int64_t keys_;
  bool causal_;
  int64_t shift_;
  int64_t window_;
};

void ExpectAttention(const Evaluation& evaluation);
void ExpectAttentionGradients(const Evaluation& evaluation);

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_ERROR_ATTENTION_H_
