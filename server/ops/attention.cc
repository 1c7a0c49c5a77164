// attention.
#include "base/parallel.h"
#include "server/ops/error/dot_products.h"
#include "server/ops/error/total.h"
#include "server/ops/list.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/variants.h"
#include "server/ops/walk/bands.h"
#include "server/ops/walk/multiply.h"
#include "tensor/simd/vector_math.h"

namespace assay::ops {
namespace {

struct AttentionSizes {
  int64_t batch;
  int64_t heads;
  int64_t key_heads;
  int64_t queries;
  int64_t keys;
  int64_t depth;
  int64_t value_depth;
};

AttentionSizes SizesOf(const Call& call) {
  const Shape& q = call.inputs[0].shape;
  const Shape& k = call.inputs[1].shape;
  return {q[0], q[1], k[1], q[2], k[2], q[3], call.inputs[2].shape[3]};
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
  if (const double scale = AttrOf<double>(call, "scale"); !std::isfinite(scale)) {
    return ValueError("scale is {}, but must be finite", scale);
  }
  call.outputs = {{call.dtype, {q[0], q[1], q[2], v[3]}}};
  return absl::OkStatus();
}

// Works through blocks of one head's queries, and keeps its memory from one to the next.
class AttentionWorker {
 public:
  // `v` is transposed: it has a row for each head and output column.
  AttentionWorker(const Evaluation& evaluation, const Rows& q, const Rows& k, const Rows& v)
      : evaluation_(evaluation),
        model_(evaluation),
        sizes_(SizesOf(evaluation.call)),
        scale_(AttrOf<double>(evaluation.call, "scale")),
        causal_(AttrOf<int64_t>(evaluation.call, "causal") != 0),
        q_(q),
        k_(k),
        v_(v),
        products_(model_) {}

  // `head` is an index over the batch and head axes together.
  void Expect(int64_t head, int64_t first_query, int64_t queries) {
    const int64_t key_head = head / (sizes_.heads / sizes_.key_heads);
    const Run rows = {head * sizes_.queries + first_query, queries};
    Score(rows, key_head);
    Buffer<double> sum_errors(queries);
    for (int64_t i = 0; i < queries; ++i) sum_errors[i] = Weigh(i, first_query + i);
    Average(queries, key_head);
    const int64_t width = sizes_.value_depth;
    ExpectInexact(evaluation_.expect, 0, {rows.begin * width, queries * width}, [&](int64_t i) {
      const double sum_error = sum_errors[i / width];
      if (!(sum_error < 0.9) || !std::isfinite(out_[i])) return Inexact{0, kAnything};
      const double error = out_errors_[i] + std::abs(out_[i]) * sum_error;
      return Inexact{out_[i], error / (1 - sum_error) + sizes_.keys * model_.tiny};
    });
  }

 private:
  static constexpr int64_t kKeyBlock = 256;

  void Score(Run queries, int64_t key_head) {
    weights_.resize(queries.count * sizes_.keys);
    errors_.resize(weights_.size());
    for (int64_t first = 0; first < sizes_.keys; first += kKeyBlock) {
      const int64_t count = std::min(kKeyBlock, sizes_.keys - first);
      products_.Compute(q_, queries, k_, {key_head * sizes_.keys + first, count});
      for (int64_t i = 0; i < queries.count; ++i) {
        for (int64_t j = 0; j < count; ++j) {
          // The scale is rounded, and may be applied to q, to k or to both before the product.
          const Inexact dot = products_.At(i, j);
          const double error = dot.error + 4 * model_.unit * products_.MagnitudeAt(i, j);
          weights_[i * sizes_.keys + first + j] = scale_ * dot.value;
          errors_[i * sizes_.keys + first + j] = std::abs(scale_) * error;
        }
      }
    }
  }

  // Turns a row of scores and their errors into probabilities and their errors. Returns the sum of
  // the new errors, which bounds the relative error of the denominator.
  double Weigh(int64_t row, int64_t query) {
    double* weights = &weights_[row * sizes_.keys];
    double* errors = &errors_[row * sizes_.keys];
    // A score that is not finite may reach a kernel's output even if it is masked.
    if (!std::isfinite(SumOver(sizes_.keys, [&](int64_t j) { return errors[j]; }))) {
      return kAnything;
    }
    const int64_t seen = causal_ ? std::min(query + 1, sizes_.keys) : sizes_.keys;
    std::fill(weights + seen, weights + sizes_.keys, 0);
    std::fill(errors + seen, errors + sizes_.keys, 0);
    const double peak = *std::max_element(weights, weights + seen);
    const double shared = model_.storage_unit + 2 * model_.input_unit + 4 * seen * model_.sum_unit;
    for (int64_t j = 0; j < seen; ++j) {
      weights[j] -= peak;
      const double exponent = errors[j] + model_.ShiftedExp(-weights[j], peak) + shared;
      errors[j] = exponent < 1 ? exponent * (1 + exponent) : std::expm1(exponent);
    }
    simd::Exp(weights, seen, weights);
    const double scale = 1 / SumOver(seen, [&](int64_t j) { return weights[j]; });
    const double underflow = model_.storage_tiny + model_.tiny;
    for (int64_t j = 0; j < seen; ++j) {
      weights[j] *= scale;
      errors[j] = weights[j] * errors[j] + underflow;
    }
    return SumOver(seen, [&](int64_t j) { return errors[j]; });
  }

  void Average(int64_t queries, int64_t key_head) {
    const int64_t width = sizes_.value_depth;
    out_.assign(queries * width, 0);
    out_errors_.assign(queries * width, 0);
    for (int64_t first = 0; first < sizes_.keys; first += kKeyBlock) {
      const int64_t count = std::min(kKeyBlock, sizes_.keys - first);
      Buffer<double> values(width * count);
      Buffer<double> factors(queries * count);
      const auto add = [&](const std::vector<double>& by_key, std::vector<double>& sums) {
        for (int64_t i = 0; i < queries; ++i) {
          std::copy_n(&by_key[i * sizes_.keys + first], count, &factors[i * count]);
        }
        AddDotProducts(factors.data(), queries, values.data(), width, count, sums.data());
      };
      v_.Read({key_head * width, width, first, count}, values.data());
      add(weights_, out_);
      for (double& value : values) value = std::abs(value);
      add(errors_, out_errors_);
      if (!model_.FlushesAny({values.data(), values.size()})) continue;
      for (double& value : values) value = model_.Flushed(value);
      add(weights_, out_errors_);
    }
  }

  const Evaluation& evaluation_;
  ErrorModel model_;
  AttentionSizes sizes_;
  double scale_;
  bool causal_;
  const Rows& q_;
  const Rows& k_;
  const Rows& v_;
  DotProducts products_;
  // For each query and key.
  std::vector<double> weights_;
  std::vector<double> errors_;
  // For each query and output column.
  std::vector<double> out_;
  std::vector<double> out_errors_;
};

void AttentionReference(const Evaluation& evaluation) {
  if (evaluation.call.outputs[0].elements() == 0) return;
  const AttentionSizes sizes = SizesOf(evaluation.call);
  const Rows q = Rows::Along(evaluation.inputs[0], Ints{3});
  const Rows k = Rows::Along(evaluation.inputs[1], Ints{3});
  const Rows v = Rows::Along(evaluation.inputs[2], Ints{2});
  const int64_t height = std::clamp<int64_t>(64 * kBlock / sizes.keys, 1, 64);
  const int64_t blocks = (sizes.queries + height - 1) / height;
  const int64_t block_work = std::min(height, sizes.queries) * sizes.keys;
  const auto compute = [&](int64_t first, int64_t count) {
    AttentionWorker worker(evaluation, q, k, v);
    for (int64_t block = first; block < first + count; ++block) {
      const int64_t top = block % blocks * height;
      worker.Expect(block / blocks, top, std::min(height, sizes.queries - top));
    }
  };
  ParallelBlocks(sizes.batch * sizes.heads * blocks, 1 + kBlock / block_work, compute);
}

// Each entry is {queries, keys, depth, value depth}, for a call with one head.
constexpr auto kAttentionLengths = std::to_array<std::array<int64_t, 4>>(
    {{1, 1, 1, 1},     {2, 2, 2, 2},    {3, 5, 4, 4},     {5, 3, 4, 4},    {1, 9, 8, 8},
     {9, 1, 8, 8},     {7, 7, 3, 5},    {16, 16, 16, 16}, {17, 33, 9, 4},  {33, 17, 32, 32},
     {9, 65, 64, 64},  {65, 31, 5, 17}, {5, 7, 128, 128}, {3, 4, 257, 80}, {4, 3, 33, 257},
     {130, 131, 4, 4}, {2, 257, 8, 8},  {1025, 3, 4, 4},  {0, 3, 4, 4},    {3, 3, 4, 0}});

Variants AttentionSweep(DType dtype, const Attrs& /*given*/) {
  Variants variants;
  const auto add = [&](const AttentionSizes& s, const Attrs& attrs, const Values& q = {},
                       const Fill& k = {}, const Fill& v = {}) {
    variants.push_back({q.name,
                        attrs,
                        {{{dtype, {s.batch, s.heads, s.queries, s.depth}}, q.fill},
                         {{dtype, {s.batch, s.key_heads, s.keys, s.depth}}, k},
                         {{dtype, {s.batch, s.key_heads, s.keys, s.value_depth}}, v}}});
  };
  const auto range = [](double low, double high) { return Fill{Fill::Uniform{low, high}}; };
  for (const int64_t causal : {0, 1}) {
    const Attrs attrs = {{"causal", causal}};
    for (const auto [queries, keys, depth, value_depth] : kAttentionLengths) {
      add({1, 1, 1, queries, keys, depth, value_depth}, attrs);
    }
    for (const auto [batch, heads, key_heads] : std::to_array<std::array<int64_t, 3>>(
             {{2, 3, 3}, {1, 4, 2}, {3, 6, 2}, {2, 4, 1}, {0, 2, 1}, {2, 0, 1}})) {
      add({batch, heads, key_heads, 5, 6, 8, 4}, attrs);
    }
    for (const double scale : {1.0, 0.03, -0.5, 0.0}) {
      add({1, 2, 1, 6, 9, 16, 8}, {{"causal", causal}, {"scale", scale}});
    }
    // Most fused kernels support only the usual head sizes, so those sizes get every kind of input.
    const int64_t usual = causal != 0 ? 128 : 64;
    for (const AttentionSizes& s :
         {AttentionSizes{1, 1, 1, 12, 70, 16, 16}, {1, 1, 1, 4, 9, usual, usual}}) {
      add(s, attrs, {"large_logits", {Fill::Normal{0, 8}}}, {Fill::Normal{0, 8}});
      // These give scores of magnitude 900 or more, of each sign.
      add(s, attrs, {"far_above_zero", range(14.5, 15.5)}, range(14.5, 15.5));
      add(s, attrs, {"far_below_zero", range(-15.5, -14.5)}, range(14.5, 15.5));
      add(s, attrs, {"huge_values"}, {}, range(2e4, 6e4));
      add(s, attrs, SmallIntegers(dtype), SmallIntegers(dtype).fill);
    }
    add({2, 6, 2, 3, 4, usual, usual}, {{"causal", causal}, {"scale", 0.3}});
    // These scores are too negative for float16, and fall below a finite value used as a mask.
    add({1, 2, 2, 6, 6, 1, 4}, attrs, {"lowest", range(-400, -300)}, range(300, 400));
  }
  add({1, 1, 1, 66, 131, 64, 64}, {{"causal", int64_t{1}}});
  add({1, 1, 1, 2, 131, 64, 64}, {}, {"peaked", {Fill::Normal{0, 4}}});
  // Decoding, with one query and a long cache, often has a kernel of its own.
  add({2, 4, 2, 1, 515, 4, 4}, {}, {"peaked", {Fill::Normal{0, 4}}});
  // A late tile holds the maximum, so exp overflows if it is shifted by an earlier tile's maximum.
  add({1, 1, 1, 8, 1025, 4, 4}, {}, {"large_logits", {Fill::Normal{0, 24}}}, {Fill::Normal{0, 24}});
  // Even weights on values of one sign make the longest sums. Peaked ones show a lost key.
  for (const int64_t keys : {1025, 4099}) {
    add({1, 1, 1, 8, keys, 4, 8}, {}, {"positive", range(0.05, 0.25)}, {}, Positive().fill);
    add({1, 1, 1, 8, keys, 4, 4}, {}, {"peaked", {Fill::Normal{0, 8}}});
  }
  add({1, 1, 1, kPast16Bits, 2, 1, 1}, {});
  // Indexing does not depend on the dtype, so only float32 runs the costliest shapes.
  if (dtype == DType::kFloat32) {
    add({kPast16Bits / 2, 2, 1, 1, 2, 1, 1}, {});
    add({1, 1, 1, 2, kPast16Bits, 1, 1}, {}, {"peaked", {Fill::Normal{0, 8}}});
    add({1, 1, 1, 520, 520, 2, 2}, {{"causal", int64_t{1}}});
  }
  return variants;
}

double AttentionFlops(const Call& call) {
  const AttentionSizes s = SizesOf(call);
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
          .bound =
              "Each probability `p` may be off by a factor `ε`: its score's bound as in `matmul`, "
              "the terms of `softmax`, and one rounding to the dtype. The bound is "
              "`(Σp·ε·|v| + |out|·Σp·ε) / (1 - Σp·ε)`, which admits tiled and online forms. "
              "Unspecified where an input is not finite.",
          .infer = InferAttention,
          .reference = AttentionReference,
          .sweep = AttentionSweep,
          .flops = AttentionFlops};
}

}  // namespace assay::ops
