#include "base/parallel.h"
#include "server/ops/error/attention_weights.h"
#include "server/ops/error/total.h"

namespace assay::ops {
namespace {

// Some rows of an input, with what a kernel may make of their magnitudes.
struct LoadedRows {
  LoadedRows(const ErrorModel& model, const Rows& rows, Run some)
      : width(rows.length()), values(some.count * width) {
    rows.Read({some.begin, some.count, 0, width}, values.data());
    for (const double value : values) {
      lost.push_back(model.InputError(value));
      magnitudes.push_back(std::abs(value) + lost.back());
    }
    has_losses = std::ranges::any_of(lost, [](double loss) { return loss != 0; });
  }

  Matrix Of(const std::vector<double>& numbers) const { return {numbers.data(), width}; }

  int64_t width;
  std::vector<double> values;
  std::vector<double> magnitudes;
  std::vector<double> lost;
  bool has_losses;
};

// A matrix whose errors include those of the sum that it is about to enter.
struct Factors {
  explicit Factors(size_t size) : values(size), errors(size), magnitudes(size) {}

  void Set(int64_t at, Inexact factor, double growth) {
    values[at] = factor.value;
    magnitudes[at] = std::abs(factor.value);
    errors[at] = factor.error + growth * (magnitudes[at] + factor.error);
  }

  std::vector<double> values;
  std::vector<double> errors;
  std::vector<double> magnitudes;
};

// Sums of products of `Factors` and `LoadedRows`.
struct GradientSums {
  GradientSums(int64_t rows, int64_t columns) : values(rows * columns), errors(values.size()) {}

  // `left` has `pitch` columns, and is used transposed if `by_columns`.
  void Add(ProductSizes sizes, const Factors& left, int64_t pitch, bool by_columns,
           const LoadedRows& right) {
    if (sizes.width == 0) return;
    const auto add = [&](const std::vector<double>& a, const std::vector<double>& b,
                         std::vector<double>& sums) {
      AddProduct(sizes, {a.data(), pitch, by_columns}, right.Of(b), sums.data());
    };
    add(left.values, right.values, values);
    add(left.errors, right.magnitudes, errors);
    if (right.has_losses) add(left.magnitudes, right.lost, errors);
  }

  void Give(Expectation& expect, int output, int64_t first, double underflow) const {
    ExpectInexact(expect, output, {first, std::ssize(values)}, [&](int64_t i) {
      return std::isfinite(values[i]) ? Inexact{values[i], errors[i] + underflow} : kUnspecified;
    });
  }

  std::vector<double> values;
  std::vector<double> errors;
};

// The gradients of one key head, and of the queries that share it.
class HeadGradients {
 public:
  HeadGradients(const Evaluation& evaluation, const AttentionInputs& in, int64_t key_head)
      : evaluation_(evaluation),
        in_(in),
        model_(in.model),
        key_head_(key_head),
        queries_(in.sizes.heads / in.sizes.key_heads * in.sizes.queries),
        // FlashAttention rounds each head's part of a shared key head's gradient.
        over_queries_(2 * (queries_ + 1) * model_.sum_unit + model_.unit +
                      (in.sizes.heads > in.sizes.key_heads ? model_.storage_unit : 0)),
        grads_(Rows::Along(evaluation.inputs[3], Ints{3})),
        k_(model_, in.k, {key_head * in.sizes.keys, in.sizes.keys}),
        v_(model_, in.v, {key_head * in.sizes.keys, in.sizes.keys}),
        p_(in),
        products_(model_, grads_, in.v),
        grad_k_(in.sizes.keys, in.sizes.depth),
        grad_v_(in.sizes.keys, in.sizes.value_depth) {}

  void Expect() {
    const AttentionSizes& sizes = in_.sizes;
    const int64_t height = std::clamp<int64_t>(64 * kBlock / sizes.keys, 1, 128);
    for (int64_t top = 0; top < queries_; top += height) {
      AddBlock({key_head_ * queries_ + top, std::min(height, queries_ - top)});
    }
    const double underflow = queries_ * model_.tiny + sizes.heads * model_.storage_tiny;
    grad_k_.Give(evaluation_.expect, 1, key_head_ * sizes.keys * sizes.depth, underflow);
    grad_v_.Give(evaluation_.expect, 2, key_head_ * sizes.keys * sizes.value_depth, underflow);
  }

 private:
  void AddBlock(Run rows) {
    const AttentionSizes& sizes = in_.sizes;
    p_.Compute(rows, key_head_);
    const int64_t keys = p_.keys;
    const LoadedRows grad(model_, grads_, rows);
    Factors weights(rows.count * keys);
    for (int64_t at = 0; at < rows.count * keys; ++at) weights.Set(at, Weight(at), over_queries_);
    grad_v_.Add({keys, rows.count, sizes.value_depth}, weights, keys, true, grad);

    GradientSums out(rows.count, sizes.value_depth);
    Factors exact(rows.count * keys);
    for (int64_t at = 0; at < rows.count * keys; ++at) {
      exact.Set(at, {p_.weights[at]}, 2 * (keys + 1) * model_.sum_unit);
    }
    out.Add({rows.count, keys, sizes.value_depth}, exact, keys, false, v_);

    products_.Compute(rows, {key_head_ * sizes.keys, keys});
    Factors for_q(rows.count * keys);
    Factors for_k(rows.count * keys);
    for (int64_t row = 0; row < rows.count; ++row) {
      SetScoreGradients(row, ErrorThroughOutput(row, grad, out), for_q, for_k);
    }
    grad_k_.Add({keys, rows.count, sizes.depth}, for_k, keys, true,
                LoadedRows(model_, in_.q, rows));
    GradientSums grad_q(rows.count, sizes.depth);
    grad_q.Add({rows.count, keys, sizes.depth}, for_q, keys, false, k_);
    for (int64_t row = 0; row < rows.count; ++row) {
      if (p_.rows[row].seen == 0)
        std::fill_n(&grad_q.errors[row * sizes.depth], sizes.depth, kAnything);
    }
    grad_q.Give(evaluation_.expect, 0, rows.begin * sizes.depth, keys * model_.tiny);
  }

  // A probability, with the error of its row's sum.
  Inexact Weight(int64_t at) const {
    const AttentionWeights::Row& row = p_.rows[at / p_.keys];
    if (row.seen == 0) return {};
    if (!(row.sum.error < 0.9)) return kUnspecified;
    const double p = p_.weights[at];
    return {p, (p_.errors[at] + p * row.sum.error) / (1 - row.sum.error)};
  }

  // What it adds to take a row's mean gradient from the stored output, as FlashAttention does.
  double ErrorThroughOutput(int64_t row, const LoadedRows& grad, const GradientSums& out) const {
    const int64_t width = grad.width;
    const double relative = model_.storage_unit + 2 * (width + 1) * model_.sum_unit;
    double error = 0;
    for (int64_t at = row * width; at < (row + 1) * width; ++at) {
      error += grad.magnitudes[at] *
               (out.errors[at] + relative * std::abs(out.values[at]) + model_.storage_tiny);
    }
    return error;
  }

  void SetScoreGradients(int64_t row, double through_output, Factors& for_q, Factors& for_k) const {
    const int64_t keys = p_.keys;
    ResultBuffer buffer(keys);
    const RowResults of_weights = buffer.results();
    products_.GetRow(row, of_weights);
    const auto of_weight = [&](int64_t key) {
      return Inexact{of_weights.values[key], of_weights.bounds[key]};
    };
    Total total;
    for (int64_t key = 0; key < keys; ++key)
      total.Add(model_.Multiply(Weight(row * keys + key), of_weight(key)));
    Inexact mean = total.Sum(model_);
    mean.error += through_output;
    const Inexact scale = {in_.scale, 2 * model_.unit * std::abs(in_.scale)};
    const double greatest = FormatOf(evaluation_.call.dtype).greatest;
    for (int64_t key = 0; key < keys; ++key) {
      const int64_t at = row * keys + key;
      Inexact score = model_.Multiply(Weight(at), model_.Subtract(of_weight(key), mean));
      if (in_.softcap > 0) score = model_.Multiply(score, p_.slopes[at]);
      if (std::abs(score.value) * std::max(std::abs(in_.scale), 1.0) > greatest)
        score = kUnspecified;
      // It is rounded to the dtype once, before or after it is scaled.
      score = model_.Stored(model_.Multiply(score, scale));
      score.error += std::abs(in_.scale) * model_.storage_tiny;
      for_q.Set(at, score, 2 * (keys + 1) * model_.sum_unit + model_.unit);
      for_k.Set(at, score, over_queries_);
    }
  }

  const Evaluation& evaluation_;
  const AttentionInputs& in_;
  const ErrorModel& model_;
  const int64_t key_head_;
  const int64_t queries_;
  // The relative error of a term of a sum over those.
  const double over_queries_;
  const Rows grads_;
  const LoadedRows k_;
  const LoadedRows v_;
  AttentionWeights p_;
  DotProducts products_;
  GradientSums grad_k_;
  GradientSums grad_v_;
};

}  // namespace

void ExpectAttentionGradients(const Evaluation& evaluation) {
  const AttentionInputs in(evaluation);
  const AttentionSizes& sizes = in.sizes;
  const int64_t work = (sizes.heads * sizes.queries + 1) * sizes.keys;
  ParallelBlocks(sizes.batch * sizes.key_heads, 1 + kBlock / work,
                 [&](int64_t first, int64_t count) {
                   for (int64_t head = first; head < first + count; ++head)
                     HeadGradients(evaluation, in, head).Expect();
                 });
}

}  // namespace assay::ops
