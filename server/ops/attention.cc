// attention.
#include "server/ops/error/attention.h"

#include "server/ops/list.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/attention.h"

namespace assay::ops {
namespace {

absl::Status InferAttention(Call& call) {
  const Shape& q = call.inputs[0].shape;
  const Shape& k = call.inputs[1].shape;
  const Shape& v = call.inputs[2].shape;
  const auto refuse = [&](std::string_view reason) {
    return ValueError("q has shape {}, k has {} and v has {}, but {}", ShapeText(q), ShapeText(k),
                      ShapeText(v), reason);
  };
  if (q.size() != 4 || k.size() != 4 || v.size() != 4) return refuse("each must have rank 4");
  if (q[0] != k[0] || q[3] != k[3]) return refuse("q and k must agree on axes 0 and 3");
  if (Slice(k, 0, 3) != Slice(v, 0, 3)) return refuse("k and v must agree on axes 0 to 2");
  if (k[1] == 0 ? q[1] != 0 : q[1] % k[1] != 0) return refuse("the heads of k must divide q's");
  if (k[2] == 0) return refuse("there must be at least one key");
  if (q[3] == 0) return refuse("the last axis of q and k may not be empty");
  call.attrs.try_emplace("scale", 1 / std::sqrt(q[3]));
  if (const double scale = AttrOf<double>(call, "scale"); !std::isfinite(scale)) {
    return ValueError("scale is {}, but must be finite", scale);
  }
  call.outputs = {{call.dtype, {q[0], q[1], q[2], v[3]}}};
  return absl::OkStatus();
}

double AttentionFlops(const Call& call) {
  const AttentionSizes s = AttentionSizes::Of(call);
  double pairs = 1.0 * s.queries * s.keys;
  if (AttrOf<int64_t>(call, "causal") != 0) {
    const double side = std::min(s.queries, s.keys);
    pairs = side * (side + 1) / 2 + (s.queries - side) * s.keys;
  }
  return 2 * pairs * s.batch * s.heads * (s.depth + s.value_depth);
}

}  // namespace

Operator AttentionOp() {
  return {.name = "attention",
          .summary =
              "`softmax(scale * q kᵀ) v`, for `q` `[B,H,Lq,D]`, `k` `[B,Hkv,Lk,D]` and `v` "
              "`[B,Hkv,Lk,Dv]`. Head `h` uses key head `h / (H / Hkv)`. With `causal`, query `i` "
              "sees keys 0 to `i`.",
          .inputs = {{"q"}, {"k"}, {"v"}},
          .outputs = {"out"},
          .attrs = {{"scale", AttrSpec::kReal, std::nullopt, "1/√D"},
                    {"causal", AttrSpec::kBool, int64_t{0}}},
          .dtypes = FloatDTypes(),
          .has_long_sums = true,
          .bound =
              "Each probability `p` may be off by a factor `ε`: its score's bound as in `matmul`, "
              "the terms of `softmax`, and one rounding to the dtype. The bound is "
              "`(Σp·ε·|v| + |out|·Σp·ε) / (1 - Σp·ε)`, which admits tiled and online forms. "
              "Unspecified where an input is not finite.",
          .infer = InferAttention,
          .reference = ExpectAttention,
          .sweep = AttentionSweep,
          .dims = {{"B", "sequences"},
                   {"H", "heads"},
                   {"Hkv", "key heads"},
                   {"Lq", "queries"},
                   {"Lk", "keys"},
                   {"D", "the head size"},
                   {"Dv", "that of the values"}},
          .space = AttentionSpace,
          .flops = AttentionFlops};
}

}  // namespace assay::ops
