// add_rms_norm.
#include "server/ops/error/normalizer.h"
#include "server/ops/list.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/row_space.h"

namespace assay::ops {
namespace {

absl::Status InferAddRmsNorm(Call& call) {
  const TensorType x = call.inputs[0];
  if (x.shape.empty() || call.inputs[1].shape != x.shape ||
      call.inputs[2].shape != Shape{x.shape.back()}) {
    return ValueError(
        "x has shape {}, residual has {} and weight has {}, but they must be […,N], "
        "the same, and [N]",
        ShapeText(x.shape), ShapeText(call.inputs[1].shape), ShapeText(call.inputs[2].shape));
  }
  ASSAY_RETURN_IF_ERROR(CheckRealAttr(call, "epsilon", 0));
  ASSAY_RETURN_IF_ERROR(CheckRealAttr(call, "weight_offset", -kInf));
  call.outputs = {x, x};
  return absl::OkStatus();
}

// One that overflows the dtype is infinite, which leaves its row unspecified.
Input ResidualSum(const Input& x, const Input& residual) {
  const double greatest = FormatOf(x.type().dtype).greatest;
  return Input::Streamed({DType::kFloat64, x.type().shape},
                         [=](int64_t begin, int64_t count, void* out) {
                           auto* sums = static_cast<double*>(out);
                           Buffer<double> second(count);
                           x.ReadReals({begin, count}, sums);
                           residual.ReadReals({begin, count}, second.data());
                           for (int64_t i = 0; i < count; ++i) {
                             const double sum = sums[i] + second[i];
                             sums[i] = std::abs(sum) > greatest ? kInf : sum;
                           }
                         });
}

void AddRmsNormReference(const Evaluation& evaluation) {
  const ErrorModel model(evaluation);
  ErrorModel of_rounded_sum = model;
  of_rounded_sum.input_unit += std::max(model.storage_unit, model.unit);
  const std::span<const Input> inputs = evaluation.inputs;
  const Ints last = {inputs[0].type().rank() - 1};
  const Rows x = Rows::Along(inputs[0], last);
  const Rows residual = Rows::Along(inputs[1], last);
  const Rows sums = Rows::Along(ResidualSum(inputs[0], inputs[1]), last);
  const double given_offset = AttrOf<double>(evaluation.call, "weight_offset");
  const Inexact offset = {given_offset, model.unit * std::abs(given_offset)};
  evaluation.expect.Independent(0, x.count());
  ForEachBand(x, [&](const Band& band) {
    BandReader<double> sum_reader(sums, band);
    const Buffer<Normalizer> normalizers =
        MeasureBand(of_rounded_sum, evaluation.call, Centering::kNone, band, sum_reader);
    BandReader<double> x_reader(x, band);
    BandReader<double> residual_reader(residual, band);
    const auto sums_in = [&](const Tile& tile, int64_t row) {
      return [model, a = x_reader.Row(tile, row).data(), b = residual_reader.Row(tile, row).data()](
                 int64_t i) { return model.Add(model.Load(a[i]), model.Load(b[i])); };
    };
    Buffer<double> weights(band.tiles[0].columns);
    ExpectBand(evaluation.expect, 0, x, band, [&](const Tile& tile, int64_t row, RowResults out) {
      if (row == 0) inputs[2].ReadReals({tile.first_column, tile.columns}, weights.data());
      out.SetEach(tile.columns, [=, sum = sums_in(tile, row), scale = normalizers[row].scale,
                                 weight = weights.data()](int64_t i) {
        const Inexact normalized = model.Stored(model.Multiply(model.Stored(sum(i)), scale));
        const Inexact result = model.Multiply(normalized, model.Add(model.Load(weight[i]), offset));
        return std::isinf(scale.error) ? kUnspecified : result;
      });
    });
    ExpectBand(evaluation.expect, 1, x, band, [&](const Tile& tile, int64_t row, RowResults out) {
      out.SetEach(tile.columns, sums_in(tile, row));
    });
  });
}

Space AddRmsNormSpace(DType dtype, const Attrs& given, const Variants& /*written*/) {
  const std::vector<Attrs> choices = {
      {}, {{"epsilon", 1e-6}, {"weight_offset", 1.0}}, {{"epsilon", 0.1}}};
  const auto finish = [choices](Variant& variant, int64_t choice) {
    variant.attrs.insert(choices[choice].begin(), choices[choice].end());
    const Variant::Tensor x = variant.inputs[0];
    variant.inputs.push_back(x);
    variant.inputs.push_back({{x.type.dtype, {x.type.shape.empty() ? 1 : x.type.shape.back()}}});
  };
  std::vector<Values> values = PlainAnd(HardToNormalize(dtype));
  Append(values, Spikes(200));
  Space space =
      RowSpace(dtype, given, values, {RowFamily::kLast, static_cast<int>(choices.size()), finish});
  space.grids.push_back({{{"M", {{0}, {1}, {3}}}, {"N", {{0}, {1}, {5}}}}, Grid::kAll});
  space.grids.push_back(
      {{{"M", {{9}}}, {"N", {{5}, {67}}}, Choice("values", values.size())}, Grid::kAll});
  // It has twice the large tensors of rms_norm.
  space.cost = [](const Point& point) { return Cost{2.0 * point["M"] * point["N"]}; };
  return space;
}

}  // namespace

Operator AddRmsNormOp() {
  return {.name = "add_rms_norm",
          .summary =
              "`sum = x + residual`, and `out` is its `rms_norm` over the last axis, with "
              "`weight + weight_offset`.",
          .inputs = {{"x"}, {"residual"}, {"weight"}},
          .outputs = {"out", "sum"},
          .attrs = {{"epsilon", AttrSpec::kReal, 1e-5}, {"weight_offset", AttrSpec::kReal, 0.0}},
          .dtypes = FloatDTypes(),
          .has_long_sums = true,
          .bound =
              "`sum` has the bound of `add`. `out` has that of `rms_norm`, plus one rounding of "
              "`sum` to the dtype, in each element and in the scale. Unspecified for a row whose "
              "`sum` overflows.",
          .infer = InferAddRmsNorm,
          .reference = AddRmsNormReference,
          .dims = {{"M", "rows"}, {"N", "columns"}},
          .space = AddRmsNormSpace,
          .flops = FlopsPerElement(5)};
}

}  // namespace assay::ops
