// The hard inputs of attention.
#ifndef ASSAY_SERVER_OPS_SWEEP_ATTENTION_H_
#define ASSAY_SERVER_OPS_SWEEP_ATTENTION_H_

#include "server/ops/sweep/space.h"
#include "server/ops/sweep/variants.h"

namespace assay::ops {

struct AttentionValues {
  Values q = {};
  Fill k = {};
  Fill v = {};
};

// The first are plain.
std::vector<AttentionValues> KindsOfAttentionValues(DType dtype, int64_t depth);

Variants AttentionSweep(DType dtype, const Attrs& given);
Space AttentionSpace(DType dtype, const Attrs& given, const Variants& written);

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_SWEEP_ATTENTION_H_
