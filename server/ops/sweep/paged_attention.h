// The sweep of paged_attention.
#ifndef ASSAY_SERVER_OPS_SWEEP_PAGED_ATTENTION_H_
#define ASSAY_SERVER_OPS_SWEEP_PAGED_ATTENTION_H_

#include "server/ops/sweep/space.h"
#include "server/ops/sweep/variants.h"

namespace assay::ops {

Space PagedAttentionSpace(DType dtype, const Attrs& given, const Variants& written);
std::vector<Variant> PagedAttentionLarge(DType dtype, const Attrs& given);

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_SWEEP_PAGED_ATTENTION_H_
