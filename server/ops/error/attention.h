// The reference of attention, with its bounds.
#ifndef ASSAY_SERVER_OPS_ERROR_ATTENTION_H_
#define ASSAY_SERVER_OPS_ERROR_ATTENTION_H_

#include "server/ops/operator.h"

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

void ExpectAttention(const Evaluation& evaluation);

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_ERROR_ATTENTION_H_
