// layer_norm and rms_norm.
#include "server/ops/error/normalizer.h"
#include "server/ops/list.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/row_space.h"
#include "server/ops/sweep/variants.h"

namespace assay::ops {
namespace {

absl::Status InferNorm(Call& call) {
  ASSAY_RETURN_IF_ERROR(InferAlongAxis(call));
  const TensorType& x = call.inputs[0];
  const Shape wanted = Slice(x.shape, AxisOf(call), x.rank());
  for (size_t i = 1; i < call.inputs.size(); ++i) {
    if (call.inputs[i].shape == wanted) continue;
    return ValueError("{} has shape {}, but x has shape {} from axis {} on",
                      i == 1 ? "weight" : "bias", ShapeText(call.inputs[i].shape),
                      ShapeText(wanted), AxisOf(call));
  }
  return CheckRealAttr(call, "epsilon", 0);
}

void ExpectNorm(const Evaluation& evaluation, Centering centering) {
  const ErrorModel model(evaluation);
  const Rows x = NormalizedRows(evaluation, evaluation.inputs[0]);
  evaluation.expect.Independent(0, x.count());
  ForEachBand(x, [&](const Band& band) {
    BandReader<double> reader(x, band);
    const Buffer<Normalizer> normalizers =
        MeasureBand(model, evaluation.call, centering, band, reader);
    Buffer<double> weight(band.tiles[0].columns);
    Buffer<double> bias(weight.size(), 0.0);
    ExpectBand(evaluation.expect, 0, x, band, [&](const Tile& tile, int64_t row, RowResults out) {
      if (row == 0) {
        const Run columns = {tile.first_column, tile.columns};
        evaluation.inputs[1].ReadReals(columns, weight.data());
        if (centering == Centering::kMean) evaluation.inputs[2].ReadReals(columns, bias.data());
      }
      out.SetEach(tile.columns, [model, normalizer = normalizers[row],
                                 x = reader.Row(tile, row).data(), weight = weight.data(),
                                 bias = bias.data()](int64_t i) {
        const Inexact scaled = model.Multiply(normalizer.Apply(model, x[i]), model.Load(weight[i]));
        // A kernel may first fold the mean into the bias, which rounds it once more.
        return model.Add(scaled, model.Add(model.Load(bias[i]), {}));
      });
    });
  });
}

void AddParameters(Variant& variant, const Attrs& given, int parameters) {
  const TensorType x = variant.inputs[0].type;
  const int64_t axis = PositionOf(AxisOr(given, AxisOr(variant.attrs, -1)), x.shape);
  variant.inputs.resize(1 + parameters, {{x.dtype, Slice(x.shape, axis, x.rank())}});
}

Variants NormSweep(DType dtype, const Attrs& given, int parameters) {
  const Values tiny_spread = TinySpread();
  std::vector<Values> for_long = Spikes(200);
  for_long.push_back(Positive());
  Variants variants = AxisSweep(dtype, HardToNormalize(dtype), for_long);
  for (const int64_t length : {2, 3, 7, 12, 255}) {
    variants.push_back(OneInput(dtype, {40, length}, LargeMean(dtype), {{"axis", int64_t{-1}}}));
  }
  for (const double epsilon : {0.0, 1e-12, 1e-6, 1e-3, 0.5}) {
    const Attrs attrs = {{"axis", int64_t{-1}}, {"epsilon", epsilon}};
    const Values values = epsilon < 0.1 ? tiny_spread : Values{};
    for (const Shape& shape : {Shape{8, 33}, {2, 128}}) {
      variants.push_back(OneInput(dtype, shape, values, attrs));
    }
    if (epsilon == 1e-3) variants.push_back(OneInput(dtype, {1, 4224}, values, attrs));
  }
  // Many rows, for the sums in the gradients of the weight and the bias. In rising rows, the
  // normalized values of a column share their sign.
  for (const Values& values : {Values{"rising", {Positive().fill.kind, 2}}, SmallIntegers(dtype)}) {
    variants.push_back(OneInput(dtype, {4099, 6}, values, {{"axis", int64_t{-1}}}));
  }
  for (Variant& variant : variants) AddParameters(variant, given, parameters);
  return variants;
}

Operator Norm(std::string name, std::string summary, Centering centering) {
  const int parameters = centering == Centering::kMean ? 2 : 1;
  std::vector<InputSpec> inputs = {
      {"x"}, {"weight"}, {"bias", InputSpec::kCase, InputSpec::kZerosIfLeftOut}};
  inputs.resize(1 + parameters);
  std::string gradient = name + "_grad";
  Operator op = {
      .name = std::move(name),
      .summary = std::move(summary),
      .inputs = std::move(inputs),
      .outputs = {"out"},
      .attrs = {{"axis", AttrSpec::kInt, int64_t{-1}}, {"epsilon", AttrSpec::kReal, 1e-5}},
      .dtypes = FloatDTypes(),
      .gradient = std::move(gradient),
      .has_long_sums = true,
      .infer = InferNorm,
      .reference = [=](const Evaluation& evaluation) { ExpectNorm(evaluation, centering); },
      .sweep = [=](DType dtype, const Attrs& given) { return NormSweep(dtype, given, parameters); },
      .flops = FlopsPerElement(4 * parameters)};
  SetRowSpace(op, {RowFamily::kTrailing, 3, [=](Variant& variant, int64_t choice) {
                     if (choice > 0) variant.attrs["epsilon"] = choice == 1 ? 1e-6 : 0.1;
                     AddParameters(variant, {}, parameters);
                   }});
  return op;
}

}  // namespace

Operator LayerNormOp() {
  Operator op = Norm("layer_norm",
                     "`(x - mean) / sqrt(variance + epsilon) * weight + bias`, over the axes from "
                     "`axis` on, with the biased variance.",
                     Centering::kMean);
  op.bound =
      "The mean may be off by `δ`, the bound of `mean`, and the variance by "
      "`(n + 6)u·σ² + 2σδ + δ²`, which admits two passes and Welford's method. Both are carried "
      "through the formula, with one rounding of the normalized value to the dtype. That grows "
      "with `|mean|/σ`, whereas the error of `E[x²] - E[x]²` grows with its square. However large "
      "`δ` is, a quarter of the variance must remain. Unspecified "
      "for a row with an infinity, with squares that overflow, or with `σ` within a few roundings "
      "of its values.";
  return op;
}

Operator RmsNormOp() {
  Operator op =
      Norm("rms_norm", "`x / sqrt(mean(x²) + epsilon) * weight`, over the axes from `axis` on.",
           Centering::kNone);
  op.bound =
      "About `(n/2 + 18)u·|out|`, plus one rounding of the normalized value to the dtype. "
      "Unspecified for a row with an infinity, or with squares that overflow.";
  return op;
}

}  // namespace assay::ops
