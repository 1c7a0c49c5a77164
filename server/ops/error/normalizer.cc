#include "server/ops/error/normalizer.h"

#include "server/ops/error/total.h"
#include "server/ops/rules/rules.h"

namespace assay::ops {
namespace {

// Sums over a row of the squares of its deviations from the mean, and of its input errors.
struct Squares {
  double deviations = 0;
  double input_errors = 0;
};

Inexact ScaleOf(const ErrorModel& model, Inexact mean, Squares squares, double count,
                double epsilon) {
  const double variance = squares.deviations / count;
  // A two-pass kernel adds the square of the mean's error to the variance. Welford's running mean
  // is off in every term, which also adds that error times the deviation. Neither method has the
  // error u * mean^2 of E[x^2] - E[x]^2, so the bound does not allow for it.
  const double shift = mean.error + std::sqrt(squares.input_errors / count);
  const double error = (count * model.sum_unit + 6 * model.unit) * variance +
                       shift * (2 * std::sqrt(variance) + shift) + model.tiny;
  const double relative = error / (variance + epsilon) + 2 * model.unit;
  if (!(relative < 0.9) || squares.deviations > model.huge / 2) return {1, kAnything};
  const double scale = 1 / std::sqrt(variance + epsilon);
  // 1 / sqrt(1 - relative) - 1, without the cancellation.
  const double root = std::sqrt(1 - relative);
  return {scale, scale * (relative / (root * (1 + root)) + model.Function())};
}

}  // namespace

Rows NormalizedRows(const Evaluation& evaluation, const Input& input) {
  return Rows::Along(input, AxisRange(AxisOf(evaluation.call), input.type().rank()));
}

Buffer<Normalizer> MeasureBand(const Evaluation& evaluation, Centering centering, const Band& band,
                               BandReader<double>& x) {
  const ErrorModel model(evaluation);
  Buffer<Normalizer> normalizers(band.rows);
  if (centering == Centering::kMean) {
    Buffer<Total> totals(band.rows);
    band.ForEachRow(
        [&](const Tile& tile, int64_t row) { totals[row].AddInputs(model, x.Row(tile, row)); });
    for (int64_t row = 0; row < band.rows; ++row) normalizers[row].mean = totals[row].Mean(model);
  }
  Buffer<Squares> squares(band.rows);
  band.ForEachRow([&](const Tile& tile, int64_t row) {
    const std::span<const double> values = x.Row(tile, row);
    // A mean that is not finite is replaced by 0, so that the sum is NaN only if the row holds a
    // NaN.
    const double mean =
        std::isfinite(normalizers[row].mean.value) ? normalizers[row].mean.value : 0;
    const auto square = [](double value) { return value * value; };
    squares[row].deviations +=
        SumOver(tile.columns, [&](int64_t i) { return square(values[i] - mean); });
    squares[row].input_errors +=
        SumOver(tile.columns, [&](int64_t i) { return square(model.InputError(values[i])); });
  });
  const int64_t count = band.tiles.back().first_column + band.tiles.back().columns;
  const double epsilon = AttrOf<double>(evaluation.call, "epsilon");
  for (int64_t row = 0; row < band.rows; ++row) {
    Normalizer& normalizer = normalizers[row];
    if (std::isnan(squares[row].deviations)) {
      normalizer.scale = {squares[row].deviations};
    } else {
      normalizer.scale = ScaleOf(model, normalizer.mean, squares[row], count, epsilon);
      if (std::isinf(normalizer.scale.error)) normalizer.mean = {};
    }
  }
  return normalizers;
}

}  // namespace assay::ops
