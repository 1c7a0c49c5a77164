#include "server/ops/error/normalizer.h"

#include "server/ops/error/likely.h"
#include "server/ops/error/total.h"
#include "server/ops/rules/rules.h"

namespace assay::ops {
namespace {

// Sums over a row of the squares of its deviations from the mean, and of its input errors.
struct Squares {
  double deviations = 0;
  double input_errors = 0;
  double of_squared_deviations = 0;
};

// The error of adding up the squares.
Inexact VarianceOf(const ErrorModel& model, Squares squares, double count) {
  Inexact sum = {squares.deviations, count * model.sum_unit * squares.deviations};
  // The squares of 16-bit numbers end in few patterns of bits, which bias the roundings.
  if (model.likely && model.storage_unit <= model.sum_unit) {
    sum = Tighter(
        sum, LikelySumOfSquares(model, {count, squares.deviations, squares.of_squared_deviations}));
  }
  const double variance = squares.deviations / count;
  return {variance, sum.error / count + 6 * model.unit * variance + model.tiny, sum.chance / count};
}

Inexact ScaleOf(const ErrorModel& model, Inexact mean, Squares squares, double count,
                double epsilon) {
  const Inexact variance = VarianceOf(model, squares, count);
  const double deviation = std::sqrt(variance.value);
  const double narrowing = std::sqrt(squares.input_errors / count);
  const double own = variance.error + narrowing * (2 * deviation + narrowing);

  // A two-pass kernel adds the square of the mean's error to the variance. Welford's running mean
  // is off in every term, which also adds that error times the deviation. Neither method has the
  // error u * mean^2 of E[x^2] - E[x]^2, so the bound does not allow for it.
  const double uncancelled =
      model.likely ? std::min(1.0, 2 * model.luck.deviations / std::sqrt(count)) : 1;
  const double from_mean = mean.error * (2 * deviation * uncancelled + 2 * narrowing + mean.error);
  // Both measure distances from some centre, and no centre is nearer than the true one. So they
  // cannot lose most of the variance, unless the values are only a few roundings apart.
  const bool is_resolved = deviation > 16 * model.unit * std::abs(mean.value);
  const double loss = is_resolved ? std::min(from_mean, 0.75 * variance.value) : from_mean;

  const double total = variance.value + epsilon;
  const double down = (own + loss) / total + 2 * model.unit;
  const double up = (own + from_mean) / total + 2 * model.unit;
  if (!(down < 0.9) || squares.deviations > model.huge / 2) return {1, kAnything};
  // 1 / sqrt(1 - down) - 1, without the cancellation.
  const double root = std::sqrt(1 - down);
  const double relative = std::max(down / (root * (1 + root)), std::min(up / 2, 1.0));
  const double scale = 1 / std::sqrt(total);
  return {scale, scale * (relative + model.Function()), scale * variance.chance / total / 2};
}

}  // namespace

Rows NormalizedRows(const Evaluation& evaluation, const Input& input) {
  return Rows::Along(input, AxisRange(AxisOf(evaluation.call), input.type().rank()));
}

Buffer<Normalizer> MeasureBand(const ErrorModel& model, const Call& call, Centering centering,
                               const Band& band, BandReader<double>& x) {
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
    if (model.input_unit > 0 || model.FlushesAny(values)) {
      squares[row].input_errors +=
          SumOver(tile.columns, [&](int64_t i) { return square(model.InputError(values[i])); });
    }
    if (!model.likely) return;
    squares[row].of_squared_deviations +=
        SumOver(tile.columns, [&](int64_t i) { return square(square(values[i] - mean)); });
  });
  const int64_t count = band.tiles.back().first_column + band.tiles.back().columns;
  const double epsilon = AttrOf<double>(call, "epsilon");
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
