#include "server/ops/error/attention.h"

#include "base/parallel.h"
#include "server/ops/error/attention_weights.h"
#include "server/ops/error/likely.h"

namespace assay::ops {
namespace {

// Works through blocks of the queries that share a key head, and keeps its memory between them.
class AttentionWorker {
 public:
  explicit AttentionWorker(const AttentionInputs& in) : in_(in), model_(in.model), p_(in) {}

  // As `AttentionWeights::Compute`.
  void Expect(Run rows, int64_t key_head, Expectation& expect) {
    p_.Compute(rows, key_head);
    Average(key_head);
    const int64_t width = in_.sizes.value_depth;
    ResultBuffer results(rows.count * width);
    for (int64_t i = 0; i < rows.count; ++i) Bound(i, results.results().After(i * width));
    expect.Near(0, {rows.begin * width, rows.count * width}, results.results().bounded());
  }

 private:
  using Row = AttentionWeights::Row;

  void Average(int64_t key_head) {
    const int64_t height = std::ssize(p_.rows);
    const int64_t width = in_.sizes.value_depth;
    for (auto* sums : {&out_, &out_errors_, &flushed_}) sums->assign(height * width, 0);
    const bool needs_magnitudes = !std::ranges::all_of(p_.rows, &Row::is_spread);
    for (int64_t first = 0; first < p_.keys; first += AttentionWeights::kKeyBlock) {
      const int64_t count = std::min(AttentionWeights::kKeyBlock, p_.keys - first);
      values_.resize(count * width);
      in_.v.Read({key_head * in_.sizes.keys + first, count, 0, width}, values_.data());
      const Matrix weights = {&p_.weights[first], p_.keys};
      AddProduct({height, count, width}, weights, {values_.data(), width}, out_.data());
      ForEachFlushed(model_, values_, [&](int64_t at, double lost) {
        for (int64_t i = 0; i < height; ++i)
          flushed_[i * width + at % width] += weights(i, at / width) * lost;
      });
      if (!needs_magnitudes) continue;
      for (double& value : values_) value = std::abs(value);
      AddProduct({height, count, width}, {&p_.errors[first], p_.keys}, {values_.data(), width},
                 out_errors_.data());
    }
  }

  void Bound(int64_t index, RowResults results) const {
    const Row& row = p_.rows[index];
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
  AttentionWeights p_;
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
