// softmax with its gradient, and log_softmax.
#include "server/ops/error/likely.h"
#include "server/ops/error/total.h"
#include "server/ops/list.h"
#include "server/ops/rules/gradient.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/row_space.h"
#include "server/ops/sweep/variants.h"
#include "server/ops/walk/bands.h"
#include "tensor/simd/vector_math.h"

namespace assay::ops {
namespace {

class SoftmaxBand {
 public:
  SoftmaxBand(const ErrorModel& model, const Rows& x, const Band& band)
      : model_(model),
        reader_(x, band),
        peaks_(band.rows, -kInf),
        totals_(band.rows, 0.0),
        exps_(band.room()),
        // Four roundings for each term allow for the online form, which rescales its sum as it
        // goes.
        sums_(band.rows, {1, 4 * x.length() * model.sum_unit}) {
    band.ForEachRow([&](const Tile& tile, int64_t row) {
      const double* values = reader_.Row(tile, row).data();
      peaks_[row] = GreatestOver(tile.columns, peaks_[row], [=](int64_t i) { return values[i]; });
    });
    band.ForEachRow([&](const Tile& tile, int64_t row) {
      const double* exps = Exps(tile, row);
      totals_[row] += SumOver(tile.columns, [=](int64_t i) { return exps[i]; });
    });
    if (model.likely && x.length() > kFewTerms) Tighten(band, x.length());
    // Weighted by probability, the terms lie on average at most log(n) below the peak.
    const double of_terms = model.ShiftedExp(std::log(x.length()), 0) + 2 * model.flush_below;
    for (Inexact& sum : sums_) sum.error += of_terms;
  }

  void Probabilities(const Tile& tile, int64_t row, RowResults out) {
    if (!IsSpecified(row)) return Unspecified(tile, out);
    const double* exps = Exps(tile, row);
    const double* x = reader_.Row(tile, row).data();
    const double peak = peaks_[row];
    const double scale = 1 / totals_[row];
    const double shared = sums_[row].error + model_.ShiftedExp(0, peak);
    out.SetEach(tile.columns, [=, model = model_, chance = sums_[row].chance](int64_t i) {
      const double relative = shared + model.ShiftedExp(std::min(peak - x[i], 750.0), peak);
      const double value = exps[i] * scale;
      return Inexact{value, std::min(value * relative * (1 + relative), 1.0) + model.tiny,
                     value * chance};
    });
  }

  void Logarithms(const Tile& tile, int64_t row, RowResults out) {
    if (!IsSpecified(row)) return Unspecified(tile, out);
    const double* x = reader_.Row(tile, row).data();
    const double peak = peaks_[row];
    const double log_total = std::log(totals_[row]);
    const double shared =
        sums_[row].error + model_.Function() * log_total + 2 * model_.ShiftedExp(0, peak);
    for (int64_t i = 0; i < tile.columns; ++i) {
      const double value = (x[i] - peak) - log_total;
      const double error = shared - (3 * model_.unit + model_.input_unit) * value;
      out.Set(i, value == -kInf ? Inexact{value} : Inexact{value, error, sums_[row].chance});
    }
  }

 private:
  // For so few, the worst case is as tight.
  static constexpr int64_t kFewTerms = 32;

  void Tighten(const Band& band, int64_t length) {
    Buffer<double> squares(band.rows, 0.0);
    Buffer<double> lost(band.rows, 0.0);
    band.ForEachRow([&](const Tile& tile, int64_t row) {
      const auto p = [exps = Exps(tile, row), scale = 1 / totals_[row]](int64_t i) {
        return exps[i] * scale;
      };
      squares[row] += SumOver(tile.columns, [=](int64_t i) { return p(i) * p(i); });
      lost[row] += SumOver(tile.columns,
                           [=, model = model_](int64_t i) { return LostProbability(model, p(i)); });
    });
    for (int64_t row = 0; row < band.rows; ++row) {
      sums_[row] = Tighter(sums_[row], LikelyDenominator(model_, length, squares[row], lost[row]));
    }
  }

  // The sum is NaN if a row holds NaN or +inf, or nothing but -inf.
  bool IsSpecified(int64_t row) const { return !std::isnan(totals_[row]); }

  static void Unspecified(const Tile& tile, RowResults out) {
    for (int64_t i = 0; i < tile.columns; ++i) out.Set(i, {0, kAnything});
  }

  const double* Exps(const Tile& tile, int64_t row) {
    if (&tile != loaded_) {
      for (int64_t r = 0; r < tile.rows; ++r) {
        const double peak = peaks_[r];
        std::ranges::transform(reader_.Row(tile, r), exps_.data() + r * tile.columns,
                               [peak](double x) { return x - peak; });
      }
      simd::Exp(exps_.data(), tile.size(), exps_.data());
      loaded_ = &tile;
    }
    return exps_.data() + row * tile.columns;
  }

  const ErrorModel& model_;
  BandReader<double> reader_;
  Buffer<double> peaks_;
  Buffer<double> totals_;
  Buffer<double> exps_;
  // With errors that are relative to the sum.
  Buffer<Inexact> sums_;
  const Tile* loaded_ = nullptr;
};

template <void (SoftmaxBand::*Results)(const Tile&, int64_t, RowResults)>
void SoftmaxReference(const Evaluation& evaluation) {
  const ErrorModel model(evaluation);
  const Rows x = Rows::Along(evaluation.inputs[0], Ints{AxisOf(evaluation.call)});
  evaluation.expect.Independent(0, x.count());
  ForEachBand(x, [&](const Band& band) {
    SoftmaxBand softmax(model, x, band);
    ExpectBand(evaluation.expect, 0, x, band, std::bind_front(Results, &softmax));
  });
}

// p * (grad_out - sum(p * grad_out)).
void SoftmaxGradReference(const Evaluation& evaluation) {
  const ErrorModel model(evaluation);
  const Ints axis = {AxisOf(evaluation.call)};
  const Rows x = Rows::Along(evaluation.inputs[0], axis);
  const Rows grads = Rows::Along(evaluation.inputs[1], axis);
  evaluation.expect.Independent(0, x.count());
  ForEachBand(x, [&](const Band& band) {
    SoftmaxBand softmax(model, x, band);
    BandReader<double> reader(grads, band);
    ResultBuffer scratch(band.tiles[0].columns);
    const RowResults p = scratch.results();
    Buffer<Total> dots(band.rows);
    band.ForEachRow([&](const Tile& tile, int64_t row) {
      softmax.Probabilities(tile, row, p);
      const std::span<const double> grad = reader.Row(tile, row);
      for (int64_t i = 0; i < tile.columns; ++i) {
        dots[row].Add(model.Multiply({p.values[i], p.bounds[i]}, model.Load(grad[i])));
      }
    });
    ExpectBand(evaluation.expect, 0, x, band, [&](const Tile& tile, int64_t row, RowResults out) {
      softmax.Probabilities(tile, row, p);
      const std::span<const double> grad = reader.Row(tile, row);
      const Inexact dot = dots[row].Sum(model);
      for (int64_t i = 0; i < tile.columns; ++i) {
        const Inexact centered = model.Subtract(model.Load(grad[i]), dot);
        out.Set(i, model.Multiply({p.values[i], p.bounds[i], p.chances[i]}, centered));
      }
    });
  });
}

Variants SoftmaxSweep(DType dtype, const Attrs& /*given*/) {
  using Where = Fill::Sprinkle::Where;
  const double top = FormatOf(dtype).greatest / 4;
  const Values masked_start = Sprinkled("masked_start", {}, {-kInf}, Where::kRowStart, 1);
  const std::vector<Values> hard = {
      {"large_logits", {Fill::Normal{0, 60}}},
      // Without the true maximum taken off, these overflow or vanish, in float64 too.
      {"far_above_zero", {Fill::Uniform{800, 816}}},
      {"far_below_zero", {Fill::Uniform{-816, -800}}},
      {"lowest", {Fill::Uniform{-top, -top / 2}}},
      {"rising", {Fill::Default{}, 40}},
      SmallIntegers(dtype),
      Spread("extremes", dtype, 1, top),
      Sprinkled("tall_spike", {}, {1000}, Where::kOncePerRow),
      masked_start,
      Sprinkled("masked_end", {}, {-kInf}, Where::kRowEnd, 1),
      Sprinkled("one_masked", {}, {-kInf}, Where::kOncePerRow)};
  std::vector<Values> for_long = Spikes(12);
  for_long.push_back(Positive());
  Variants variants = AxisSweep(dtype, hard, for_long);
  // In these rows, the first block of a kernel lacks the maximum or is wholly masked, however wide
  // its blocks are.
  for (const Values& values : {Spikes(1000)[0], masked_start}) {
    variants.push_back(OneInput(dtype, {1, 16'411}, values, {{"axis", int64_t{-1}}}));
  }
  // Along axis 0, a mask at one end of the rows could cover a whole column and leave it
  // unspecified, so the mask is scattered instead.
  for (Variant& variant : variants) {
    Fill::Sprinkle& sprinkle = variant.inputs[0].fill.sprinkle;
    if (variant.name.starts_with("masked_") && AxisOr(variant.attrs, -1) == 0) {
      sprinkle = {{-kInf}, Where::kAnywhere, 0.4};
      variant.name = "masked";
    }
  }
  return variants;
}

Operator SoftmaxFamily(std::string name, std::string_view formula) {
  Operator op = {
      .name = std::move(name),
      .summary = fmt::format("{} along `axis`. `-inf` masks an element; a row that is all "
                             "`-inf`, or holds `+inf` or NaN, is unspecified.",
                             formula),
      .inputs = {{"x"}},
      .outputs = {"out"},
      .attrs = {{"axis", AttrSpec::kInt, int64_t{-1}}},
      .dtypes = FloatDTypes(),
      .has_long_sums = true,
      .infer = InferAlongAxis,
      .sweep = SoftmaxSweep,
      .large = LargeInput,
      .flops = FlopsPerElement(5)};
  SetRowSpace(op, {RowFamily::kOne});
  return op;
}

}  // namespace

Operator SoftmaxOp() {
  Operator op = SoftmaxFamily("softmax", "`exp(x) / sum(exp(x))`");
  op.gradient = "softmax_grad";
  op.bound =
      "About `out·u·(4n + 4·log(n) + 30 + 4d + 3|m|)`, where `m` is the row's maximum and "
      "`d = m - x`. It is relative, so zeros fail however long the row. `4n` admits the online "
      "form's rescaled sum; `3|m|` admits scaling by `log2(e)` before the maximum is taken off, "
      "and `exp(x - logsumexp)`.";
  op.reference = SoftmaxReference<&SoftmaxBand::Probabilities>;
  return op;
}

Operator LogSoftmaxOp() {
  Operator op = SoftmaxFamily("log_softmax", "`x - log(sum(exp(x)))`");
  op.bound =
      "About `u·(4n + 14·log(n) + 30 + 3|m| + 3|out|)`: the relative error of the sum in `softmax` "
      "becomes an absolute one, and `3|m|` admits `x - (m + log(sum))`.";
  op.reference = SoftmaxReference<&SoftmaxBand::Logarithms>;
  return op;
}

Operator SoftmaxGradOp() {
  Operator op = GradientOf(SoftmaxOp());
  op.bound =
      "The bound of `p = softmax(x)`, carried through `p·(grad_out - sum(p·grad_out))`, with that "
      "of `sum` for the inner sum. `p` may not be rounded to a 16-bit dtype on the way.";
  op.reference = SoftmaxGradReference;
  return op;
}

}  // namespace assay::ops
