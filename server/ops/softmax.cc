// softmax with its gradient, and log_softmax.
#include "server/ops/error/softmax_band.h"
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
  std::vector<Values> for_long = Spikes(12);
  for_long.push_back(Positive());
  Variants variants = AxisSweep(dtype, HardLogits(dtype), for_long);
  // In these rows, the first block of a kernel lacks the maximum or is wholly masked, however wide
  // its blocks are.
  for (const Values& values :
       {Spikes(1000)[0], Sprinkled("masked_start", {}, {-kInf}, Where::kRowStart, 1)}) {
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
