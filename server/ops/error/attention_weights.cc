#include "server/ops/error/attention_weights.h"

#include "base/parallel.h"
#include "server/ops/error/likely.h"
#include "server/ops/error/total.h"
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

}  // namespace

AttentionInputs::AttentionInputs(const Evaluation& evaluation)
    : model(evaluation),
      sizes(AttentionSizes::Of(evaluation.call)),
      mask(evaluation.call),
      scale(AttrOf<double>(evaluation.call, "scale")),
      softcap(AttrOf<double>(evaluation.call, "softcap")),
      q(Rows::Along(evaluation.inputs[0], Ints{3})),
      k(Rows::Along(evaluation.inputs[1], Ints{3})),
      v(Rows::Along(evaluation.inputs[2], Ints{3})) {
  const Terms values = TermsOf(evaluation.inputs[2]);
  value_mean = values.sum / values.count;
  value_size = std::sqrt(values.squares / values.count);
  // A score or a value that is not finite may reach a kernel's output even if it is masked.
  skips_masked = AttrOf<int64_t>(evaluation.call, "causal") != 0 && std::isfinite(value_size) &&
                 std::sqrt(TermsOf(evaluation.inputs[0]).squares *
                           TermsOf(evaluation.inputs[1]).squares) < model.huge;
}

void AttentionWeights::Compute(Run queries, int64_t key_head) {
  const auto seen_by = [&](int64_t i) {
    return in_.mask.SeenBy((queries.begin + i) % in_.sizes.queries);
  };
  keys = in_.skips_masked ? 1 : in_.sizes.keys;
  for (int64_t i = 0; i < queries.count; ++i)
    keys = std::max(keys, seen_by(i).begin + seen_by(i).count);
  Score(queries, key_head);
  if (in_.softcap > 0) slopes.assign(weights.size(), {});
  rows.clear();
  for (int64_t i = 0; i < queries.count; ++i) rows.push_back(Weigh(i, seen_by(i)));
}

void AttentionWeights::Score(Run queries, int64_t key_head) {
  weights.resize(queries.count * keys);
  errors.resize(weights.size());
  std::array<double, kKeyBlock> unused_chances;
  for (int64_t first = 0; first < keys; first += kKeyBlock) {
    products_.Compute(queries,
                      {key_head * in_.sizes.keys + first, std::min(kKeyBlock, keys - first)});
    for (int64_t i = 0; i < queries.count; ++i) {
      products_.GetRow(
          i, {&weights[i * keys + first], &errors[i * keys + first], unused_chances.data()});
    }
  }
}

void AttentionWeights::ScaleAndCap(int64_t first, int64_t count) {
  simd::InWidestVectors([=, p = &weights[first], e = &errors[first], scale = in_.scale] {
    for (int64_t j = 0; j < count; ++j) {
      p[j] *= scale;
      e[j] *= std::abs(scale);
    }
  });
  const double cap = in_.softcap;
  for (int64_t at = first; cap > 0 && at < first + count; ++at) {
    const double bent = std::tanh(weights[at] / cap);
    // A kernel may build tanh from exp, whose error does not shrink near 0.
    const double error = errors[at] / cap + model_.Function() + 4 * model_.unit;
    slopes[at] = {1 - bent * bent, 2 * error + model_.unit};
    weights[at] = cap * bent;
    errors[at] = cap * error;
  }
}

AttentionWeights::Row AttentionWeights::Weigh(int64_t row, Run keys_seen) {
  const int64_t seen = keys_seen.count;
  double* p = &weights[row * keys];
  double* e = &errors[row * keys];
  const bool is_finite = std::isfinite(SumOver(keys, [=](int64_t j) { return e[j] + 0 * p[j]; }));
  for (double* line : {p, e}) {
    std::fill(line, line + keys_seen.begin, 0);
    std::fill(line + keys_seen.begin + seen, line + keys, 0);
  }
  if (!is_finite || seen == 0) return {seen};
  p += keys_seen.begin;
  e += keys_seen.begin;

  ScaleAndCap(row * keys + keys_seen.begin, seen);
  const double peak = GreatestOver(seen, -kAnything, [=](int64_t j) { return p[j]; });
  simd::InWidestVectors([=, model = model_] {
    for (int64_t j = 0; j < seen; ++j) {
      p[j] -= peak;
      e[j] += model.ShiftedExp(-p[j], peak) + model.storage_unit + 2 * model.input_unit;
    }
  });
  simd::Exp(p, seen, p);
  const double normalize = 1 / SumOver(seen, [=](int64_t j) { return p[j]; });
  for (int64_t j = 0; j < seen; ++j) p[j] *= normalize;

  const double squares = SumOver(seen, [=](int64_t j) { return p[j] * p[j]; });
  // With as many keys as this, the likely bound is at most half of the worst case.
  const bool is_spread = model_.likely && squares * 8 * model_.luck.tail < 1;
  ToErrorsOfWeights(p, e, seen, is_spread ? 0 : 4 * seen * model_.sum_unit);
  const double sum_error = SumOver(seen, [=](int64_t j) { return e[j]; });
  if (!is_spread) return {seen, {1, sum_error}};

  const double lost =
      SumOver(seen, [=, model = model_](int64_t j) { return LostProbability(model, p[j]); });
  Inexact sum = LikelyDenominator(model_, seen, squares, lost);
  sum.error += sum_error;
  return {seen, sum, true, std::sqrt(squares),
          std::sqrt(SumOver(seen, [=](int64_t j) { return e[j] * e[j]; }))};
}

void AttentionWeights::ToErrorsOfWeights(const double* row_weights, double* row_errors,
                                         int64_t count, double shared) const {
  const double underflow = model_.storage_tiny + model_.tiny;
  const auto apply = [=](auto expm1) {
    for (int64_t j = 0; j < count; ++j)
      row_errors[j] = row_weights[j] * expm1(row_errors[j] + shared) + underflow;
  };
  const auto below_one = [](double x) { return x * (1 + x); };
  if (GreatestOver(count, 0, [=](int64_t j) { return row_errors[j]; }) + shared < 1) {
    return simd::InWidestVectors([=] { apply(below_one); });
  }
  apply([=](double x) { return x < 1 ? below_one(x) : std::expm1(x); });
}

}  // namespace assay::ops
