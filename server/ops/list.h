// Every operator's definition, by the file that holds it. registry.cc puts them in order.
#ifndef ASSAY_SERVER_OPS_LIST_H_
#define ASSAY_SERVER_OPS_LIST_H_

#include "server/ops/operator.h"

namespace assay::ops {

// gather.cc
Operator GatherOp();
Operator GatherGradOp();
// at_least.cc
Operator AtLeastOp(int rank);
// random.cc
Operator UniformOp();
Operator UniformInPlaceOp();
Operator UniformGradOp();
Operator NormalOp();
// arithmetic.cc
Operator AddOp();
Operator SubOp();
Operator MulOp();
Operator DivOp();
Operator MaximumOp();
Operator MulGradOp();
// activations.cc
Operator ReluOp();
Operator SigmoidOp();
Operator TanhOp();
Operator ExpOp();
Operator LogOp();
Operator SiluOp();
Operator SiluGradOp();
Operator GeluOp();
Operator GeluGradOp();
// cast.cc
Operator CastOp();
// transpose.cc
Operator TransposeOp();
// sums.cc
Operator SumOp();
Operator MeanOp();
Operator CumsumOp();
// maxima.cc
Operator MaxOp();
Operator ArgmaxOp();
// softmax.cc
Operator SoftmaxOp();
Operator LogSoftmaxOp();
Operator SoftmaxGradOp();
// norms.cc
Operator LayerNormOp();
Operator RmsNormOp();
// norm_grads.cc
Operator LayerNormGradOp();
Operator RmsNormGradOp();
// matmul.cc
Operator MatmulOp();
Operator MatmulGradOp();
// attention.cc
Operator AttentionOp();
Operator AttentionGradOp();
// paged_attention.cc
Operator PagedAttentionOp();
// gated.cc
Operator SiluAndMulOp();
Operator SiluAndMulGradOp();
Operator GeluAndMulOp();
Operator GeluAndMulGradOp();
// add_rms_norm.cc
Operator AddRmsNormOp();
// rope.cc
Operator RopeOp();
Operator RopeGradOp();
// cross_entropy.cc
Operator CrossEntropyOp();
Operator CrossEntropyGradOp();
// topk.cc
Operator TopKOp();
// topk_softmax.cc
Operator TopKSoftmaxOp();
// quantize.cc
Operator QuantizeOp();
// scaled_matmul.cc
Operator ScaledMatmulOp();
// conv2d.cc
Operator Conv2dOp();

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_LIST_H_
