#include "server/ops/error/attention.h"

#include "base/parallel.h"
#include "server/ops/error/dot_products.h"
#include "server/ops/error/likely.h"
#include "server/ops/error/total.h"
#include "server/ops/rules/rules.h"
#include "tensor/simd/vector_math.h"

namespace assay::ops {
namespace {

Terms TermsOf(const Input& input) {
  const int64_t total = input.type().elements();
  std::vector<Terms> blocks((total + 16 * kBlock - 1) / (16 * kBlock));
  ParallelBlocks(total, 16 * kBlock, [&](int64_t begin, int64_t count) {
    Buffer<double> block(count);
    input.ReadReals({begin, count}, block.data());
    const double* x = block.data();
    blocks[begin / (16 * kBlock)] = {0, SumOver(count, [=](int64_t i) { return x[i]; }),
                                     SumOver(count, [=](int64_t i) { return x[i] * x[i]; })};
  });
  Terms terms = {static_cast<double>(total), 0, 0};
  for (const Terms& block : blocks) {
    terms.sum += block.sum;
    terms.squares += block.squares;
  }
  return terms;
}

// What all blocks of a call share.
struct AttentionInputs {
  explicit AttentionInputs(const Evaluation& evaluation)
      : model(evaluation),
        sizes(AttentionSizes::Of(evaluation.call)),
        scale(AttrOf<double>(evaluation.call, "scale")),
        causal(AttrOf<int64_t>(evaluation.call, "causal") != 0),
        q(Rows::Along(evaluation.inputs[0], Ints{3})),
        k(Rows::Along(evaluation.inputs[1], Ints{3})),
        v(Rows::Along(evaluation.inputs[2], Ints{3})) {
    const Terms values = TermsOf(evaluation.inputs[2]);
    value_mean = values.sum / values.count;
    value_size = std::sqrt(values.squares / values.count);
    // A score or a value that is not finite may reach a kernel's output even if it is masked.
    skips_masked = causal && std::isfinite(value_size) &&
                   std::sqrt(TermsOf(evaluation.inputs[0]).squares *
                             TermsOf(evaluation.inputs[1]).squares) < model.huge;
  }

  ErrorModel model;
  AttentionSizes sizes;
  double scale;
  bool causal;
  Rows q;
  Rows k;
  Rows v;
  double value_mean;
  // The root mean square.
  double value_size;
  bool skips_masked;
};

// Works through blocks of the queries that share a key head, and keeps its memory between them.
class AttentionWorker {
 public:
  // The scale is rounded, and may be applied to q, to k or to both before the product.
  explicit AttentionWorker(const AttentionInputs& in)
      : in_(in), model_(in.model), products_(model_, in.q, in.k, /*roundings=*/5) {}

  // `rows` count over the batch, head and query axes, and `key_head` over the first two.
  void Expect(Run rows, int64_t key_head, Expectation& expect) {
    keys_ = in_.skips_masked ? 0 : in_.sizes.keys;
    for (int64_t i = 0; i < rows.count; ++i) keys_ = std::max(keys_, KeysSeenBy(rows.begin + i));
    Score(rows, key_head);
    rows_.clear();
    for (int64_t i = 0; i < rows.count; ++i) rows_.push_back(Weigh(i, KeysSeenBy(rows.begin + i)));
    Average(key_head);
    const int64_t width = in_.sizes.value_depth;
    ResultBuffer results(rows.count * width);
    for (int64_t i = 0; i < rows.count; ++i) Bound(i, results.results().After(i * width));
    expect.Near(0, {rows.begin * width, rows.count * width}, results.results().bounded());
  }

 private:
  static constexpr int64_t kKeyBlock = 256;

  // The probabilities of one query.
  struct Row {
    int64_t seen;
    // The relative error of their sum.
    Inexact sum = {1, kAnything};
    // Many keys share the weight, so their values average out, and the likely bound holds.
    bool is_spread = false;
    // For such a row, the roots of the sums of squares of the probabilities and of their errors.
    double norm = 0;
    double error_norm = 0;
  };

  int64_t KeysSeenBy(int64_t row) const {
    return in_.causal ? std::min(row % in_.sizes.queries + 1, in_.sizes.keys) : in_.sizes.keys;
  }

  void Score(Run rows, int64_t key_head) {
    weights_.resize(rows.count * keys_);
    errors_.resize(weights_.size());
    std::array<double, kKeyBlock> unused_chances;
    for (int64_t first = 0; first < keys_; first += kKeyBlock) {
      products_.Compute(rows,
                        {key_head * in_.sizes.keys + first, std::min(kKeyBlock, keys_ - first)});
      for (int64_t i = 0; i < rows.count; ++i) {
        products_.GetRow(
            i, {&weights_[i * keys_ + first], &errors_[i * keys_ + first], unused_chances.data()});
      }
    }
  }

  // Turns a row of dot products and their errors into probabilities and their errors.
  Row Weigh(int64_t row, int64_t seen) {
    double* weights = &weights_[row * keys_];
    double* errors = &errors_[row * keys_];
    if (!std::isfinite(SumOver(keys_, [=](int64_t j) { return errors[j] + 0 * weights[j]; })))
      return {seen};
    std::fill(weights + seen, weights + keys_, 0);
    std::fill(errors + seen, errors + keys_, 0);

    const double scale = in_.scale;
    const double peak =
        GreatestOver(seen, -kAnything, [=](int64_t j) { return scale * weights[j]; });
    simd::InWidestVectors([=, model = model_] {
      for (int64_t j = 0; j < seen; ++j) {
        weights[j] = scale * weights[j] - peak;
        errors[j] = std::abs(scale) * errors[j] + model.ShiftedExp(-weights[j], peak) +
                    model.storage_unit + 2 * model.input_unit;
      }
    });
    simd::Exp(weights, seen, weights);
    const double normalize = 1 / SumOver(seen, [=](int64_t j) { return weights[j]; });
    for (int64_t j = 0; j < seen; ++j) weights[j] *= normalize;

    const double squares = SumOver(seen, [=](int64_t j) { return weights[j] * weights[j]; });
    // With as many keys as this, the likely bound is at most half of the worst case.
    const bool is_spread = model_.likely && squares * 8 * model_.luck.tail < 1;
    ToErrorsOfWeights(weights, errors, seen, is_spread ? 0 : 4 * seen * model_.sum_unit);
    const double sum_error = SumOver(seen, [=](int64_t j) { return errors[j]; });
    if (!is_spread) return {seen, {1, sum_error}};

    const double lost = SumOver(
        seen, [=, model = model_](int64_t j) { return LostProbability(model, weights[j]); });
    Inexact sum = LikelyDenominator(model_, seen, squares, lost);
    sum.error += sum_error;
    return {seen, sum, true, std::sqrt(squares),
            std::sqrt(SumOver(seen, [=](int64_t j) { return errors[j] * errors[j]; }))};
  }

  // `errors` start as those of the exponents, to each of which `shared` is added.
  void ToErrorsOfWeights(const double* weights, double* errors, int64_t count,
                         double shared) const {
    const double underflow = model_.storage_tiny + model_.tiny;
    const auto apply = [=](auto expm1) {
      for (int64_t j = 0; j < count; ++j)
        errors[j] = weights[j] * expm1(errors[j] + shared) + underflow;
    };
    const auto below_one = [](double x) { return x * (1 + x); };
    if (GreatestOver(count, 0, [=](int64_t j) { return errors[j]; }) + shared < 1) {
      return simd::InWidestVectors([=] { apply(below_one); });
    }
    apply([=](double x) { return x < 1 ? below_one(x) : std::expm1(x); });
  }

  void Average(int64_t key_head) {
    const int64_t height = std::ssize(rows_);
    const int64_t width = in_.sizes.value_depth;
    for (auto* sums : {&out_, &out_errors_, &flushed_}) sums->assign(height * width, 0);
    const bool needs_magnitudes = !std::ranges::all_of(rows_, &Row::is_spread);
    for (int64_t first = 0; first < keys_; first += kKeyBlock) {
      const int64_t count = std::min(kKeyBlock, keys_ - first);
      values_.resize(count * width);
      in_.v.Read({key_head * in_.sizes.keys + first, count, 0, width}, values_.data());
      const Matrix weights = {&weights_[first], keys_};
      AddProduct({height, count, width}, weights, {values_.data(), width}, out_.data());
      ForEachFlushed(model_, values_, [&](int64_t at, double lost) {
        for (int64_t i = 0; i < height; ++i)
          flushed_[i * width + at % width] += weights(i, at / width) * lost;
      });
      if (!needs_magnitudes) continue;
      for (double& value : values_) value = std::abs(value);
      AddProduct({height, count, width}, {&errors_[first], keys_}, {values_.data(), width},
                 out_errors_.data());
    }
  }

  void Bound(int64_t index, RowResults results) const {
    const Row& row = rows_[index];
    const LikelyDot dot(model_, row.seen);
    const double one_sided = LikelyDot::OneSidedness(in_.value_mean / in_.value_size);
    // The values do not depend on the probabilities' errors, whatever those have in common.
    const double scattered = model_.luck.deviations * in_.value_size * row.error_norm;
    for (int64_t column = 0; column < in_.sizes.value_depth; ++column) {
      const int64_t at = index * in_.sizes.value_depth + column;
      const double out = out_[at];
      Inexact sum = {out, out_errors_[at]};
      if (row.is_spread) {
        sum = dot.Of(out, row.norm * in_.value_size, one_sided);
        sum.error += scattered + std::abs(in_.value_mean) * row.sum.error;
        sum.chance += scattered;
      }
      const double error = sum.error + flushed_[at] + std::abs(out) * row.sum.error;
      const bool is_specified = row.sum.error < 0.9 && std::isfinite(out);
      results.Set(
          column,
          is_specified
              ? Inexact{out, error / (1 - row.sum.error) + in_.sizes.keys * model_.tiny, sum.chance}
              : Inexact{0, kAnything});
    }
  }

  const AttentionInputs& in_;
  const ErrorModel& model_;
  DotProducts products_;
  // Those that any query of the block needs.
  int64_t keys_ = 0;
  std::vector<Row> rows_;
  // For each query and key.
  std::vector<double> weights_;
  std::vector<double> errors_;
  std::vector<double> values_;
  // For each query and output column.
  std::vector<double> out_;
  std::vector<double> out_errors_;
  std::vector<double> flushed_;
};

}  // namespace

void ExpectAttention(const Evaluation& evaluation) {
  if (evaluation.call.outputs[0].elements() == 0) return;
  const AttentionInputs in(evaluation);
  const AttentionSizes& sizes = in.sizes;
  const int64_t key_heads = sizes.batch * sizes.key_heads;
  evaluation.expect.Independent(0, key_heads * sizes.value_depth);

  const int64_t rows = sizes.heads / sizes.key_heads * sizes.queries;  // For each key head.
  const int64_t height = std::clamp<int64_t>(256 * kBlock / sizes.keys, 1, 128);
  const int64_t blocks = (rows + height - 1) / height;
  const auto compute = [&](int64_t first, int64_t count) {
    AttentionWorker worker(in);
    for (int64_t block = first; block < first + count; ++block) {
      const int64_t top = block % blocks * height;
      worker.Expect({block / blocks * rows + top, std::min(height, rows - top)}, block / blocks,
                    evaluation.expect);
    }
  };
  // Several blocks share a worker's memory, as long as there are enough for every core.
  const int64_t small_blocks = 1 + kBlock / (std::min(height, rows) * sizes.keys);
  const int64_t spare_blocks = std::min<int64_t>(8, key_heads * blocks / (4 * CoreCount()));
  ParallelBlocks(key_heads * blocks, std::max(small_blocks, spare_blocks), compute);
}

}  // namespace assay::ops
