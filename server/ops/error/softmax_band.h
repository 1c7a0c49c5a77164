// The softmax of a band of rows, with its errors.
#ifndef ASSAY_SERVER_OPS_ERROR_SOFTMAX_BAND_H_
#define ASSAY_SERVER_OPS_ERROR_SOFTMAX_BAND_H_

#include <algorithm>
#include <cmath>

#include "server/ops/error/likely.h"
#include "server/ops/error/total.h"
#include "server/ops/walk/bands.h"
#include "tensor/simd/vector_math.h"

namespace assay::ops {

class SoftmaxBand {
 public:
  SoftmaxBand(const ErrorModel& model, const Rows& x, const Band& band)
      : model_(model),
        reader_(x, band),
        peaks_(band.rows, -kAnything),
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

  // The logarithm of the sum of a row's exponentials.
  Inexact LogSum(int64_t row) const {
    if (!IsSpecified(row)) return {0, kAnything};
    return {peaks_[row] + std::log(totals_[row]), ErrorOfLogSum(row)};
  }

  void Logarithms(const Tile& tile, int64_t row, RowResults out) {
    if (!IsSpecified(row)) return Unspecified(tile, out);
    const double* x = reader_.Row(tile, row).data();
    const double peak = peaks_[row];
    const double log_total = std::log(totals_[row]);
    const double shared = ErrorOfLogSum(row);
    for (int64_t i = 0; i < tile.columns; ++i) {
      const double value = (x[i] - peak) - log_total;
      const double error = shared - (3 * model_.unit + model_.input_unit) * value;
      out.Set(i, value == -kAnything ? Inexact{value} : Inexact{value, error, sums_[row].chance});
    }
  }

 private:
  // For so few, the worst case is as tight.
  static constexpr int64_t kFewTerms = 32;

  double ErrorOfLogSum(int64_t row) const {
    return sums_[row].error + model_.Function() * std::log(totals_[row]) +
           2 * model_.ShiftedExp(0, peaks_[row]);
  }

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

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_ERROR_SOFTMAX_BAND_H_
