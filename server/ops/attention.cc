// attention, and its gradient.
#include "server/ops/error/attention.h"

#include <cstring>

#include "base/text.h"
#include "server/ops/list.h"
#include "server/ops/rules/gradient.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/attention.h"

namespace assay::ops {
namespace {

absl::Status CheckMaskAttrs(const Call& call) {
  const std::string& align = AttrOf<std::string>(call, "causal_align");
  if (align != "top_left" && align != "bottom_right") {
    return ValueError("causal_align is `{}`, but must be top_left or bottom_right",
                      Printable(align));
  }
  const int64_t window = AttrOf<int64_t>(call, "window");
  if (window < 0) return ValueError("window is {}, but must be 0 or more", window);
  if (window > 0 && AttrOf<int64_t>(call, "causal") == 0) {
    return ValueError("window is {}, which needs causal", window);
  }
  return absl::OkStatus();
}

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
  ASSAY_RETURN_IF_ERROR(CheckRealAttr(call, "scale", -INFINITY));
  ASSAY_RETURN_IF_ERROR(CheckRealAttr(call, "softcap", 0));
  ASSAY_RETURN_IF_ERROR(CheckMaskAttrs(call));
  call.outputs = {{call.dtype, {q[0], q[1], q[2], v[3]}}};
  return absl::OkStatus();
}

double AttentionFlops(const Call& call) {
  const AttentionSizes s = AttentionSizes::Of(call);
  double pairs = 1.0 * s.queries * s.keys;
  if (AttrOf<int64_t>(call, "causal") != 0) {
    const double side = std::min(s.queries, s.keys);
    const bool from_the_end = AttrOf<std::string>(call, "causal_align") == "bottom_right";
    pairs = side * (side + 1) / 2 +
            (from_the_end ? (s.keys - side) * s.queries : (s.queries - side) * s.keys);
  }
  return 2 * pairs * s.batch * s.heads * (s.depth + s.value_depth);
}

Input::Producer ZeroWhereNoKeyIsSeen(const Call& call, std::span<const Input> inputs, size_t grad) {
  return [plain = inputs[grad], mask = AttentionMask(call), s = AttentionSizes::Of(call)](
             int64_t begin, int64_t count, void* out) {
    plain.Read({begin, count}, out);
    const int64_t size = SizeOf(plain.type().dtype);
    for (int64_t at = begin, some = 0; at < begin + count; at += some) {
      some = std::min(s.value_depth - at % s.value_depth, begin + count - at);
      if (mask.SeenBy(at / s.value_depth % s.queries).count > 0) continue;
      std::memset(static_cast<std::byte*>(out) + (at - begin) * size, 0, some * size);
    }
  };
}

AttrSpec OnRequest(std::string_view name, AttrSpec::Kind kind, Attr default_value) {
  return {.name = name,
          .kind = kind,
          .default_value = std::move(default_value),
          .swept_on_request = true};
}

}  // namespace

Operator AttentionOp() {
  return {
      .name = "attention",
      .summary =
          "`softmax(scale * q kᵀ) v`, for `q` `[B,H,Lq,D]`, `k` `[B,Hkv,Lk,D]` and `v` "
          "`[B,Hkv,Lk,Dv]`. Head `h` uses key head `h / (H / Hkv)`. With `causal`, query `i` "
          "sees the keys up to `i`, or with `bottom_right` up to `i + Lk - Lq`, and a `window` "
          "keeps that many of the last of them. `softcap` `c` turns a score `s` into "
          "`c·tanh(s/c)`, before the mask.",
      .inputs = {{"q"}, {"k"}, {"v"}},
      .outputs = {"out"},
      .attrs = {{"scale", AttrSpec::kReal, std::nullopt, "1/√D"},
                {"causal", AttrSpec::kBool, int64_t{0}},
                OnRequest("causal_align", AttrSpec::kText, "top_left"),
                OnRequest("window", AttrSpec::kInt, int64_t{0}),
                OnRequest("softcap", AttrSpec::kReal, 0.0)},
      .dtypes = FloatDTypes(),
      .gradient = "attention_grad",
      .has_long_sums = true,
      .bound =
          "Each probability `p` may be off by a factor `ε`: its score's bound as in `matmul`, "
          "the terms of `softmax`, and one rounding to the dtype. The bound is "
          "`(Σp·ε·|v| + |out|·Σp·ε) / (1 - Σp·ε)`, which admits tiled and online forms. "
          "A cap adds `14u·c` to a score's. Unspecified where an input is not finite, and for "
          "a query that sees no key. A kernel that rounds `q·scale` to the dtype needs `compute`.",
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

Operator AttentionGradOp() {
  Operator op = GradientOf(AttentionOp());
  op.summary += " A generated `grad_out` is 0 for a query that sees no key.";
  op.inputs.back().is_tailored = true;
  op.tailor = ZeroWhereNoKeyIsSeen;
  op.has_long_sums = false;
  op.bound =
      "The errors that `attention` allows in `p`, carried through `ds = p·(dp - Σp·dp)` with "
      "`dp = grad_out·vᵀ`, and then the bound of `matmul`. As in FlashAttention, `p`, `ds`, the "
      "output and each head's part of a shared key's gradient may be rounded to the dtype.";
  op.reference = ExpectAttentionGradients;
  return op;
}

}  // namespace assay::ops
