// The gradients of layer_norm and rms_norm.
#include "base/parallel.h"
#include "server/ops/error/normalizer.h"
#include "server/ops/error/total.h"
#include "server/ops/list.h"
#include "server/ops/rules/gradient.h"

namespace assay::ops {
namespace {

class NormGradient {
 public:
  NormGradient(const Evaluation& evaluation, Centering centering)
      : evaluation_(evaluation),
        centering_(centering),
        model_(evaluation),
        x_(NormalizedRows(evaluation, evaluation.inputs.front())),
        grads_(NormalizedRows(evaluation, evaluation.inputs.back())),
        normalizers_(x_.length() > 0 ? x_.count() : 0) {}

  void Expect() {
    if (x_.length() == 0) return;
    evaluation_.expect.Independent(0, x_.count());
    ForEachBand(x_, [&](const Band& band) { ExpectRows(band); });
    ParallelBlocks(x_.length(), 256,
                   [&](int64_t first, int64_t count) { ExpectColumns(first, count); });
  }

 private:
  // With h = grad_out * weight and z the normalized row: scale * (h - mean(h) - z * mean(h * z)).
  void ExpectRows(const Band& band) {
    BandReader<double> x(x_, band);
    BandReader<double> grads(grads_, band);
    Normalizer* normalizers = &normalizers_[band.first_row];
    std::ranges::copy(MeasureBand(model_, evaluation_.call, centering_, band, x), normalizers);
    Buffer<double> weight(band.tiles[0].columns);
    const auto for_each_term = [&](const Tile& tile, int64_t row, auto visit) {
      if (row == 0) evaluation_.inputs[1].ReadReals({tile.first_column, tile.columns}, &weight[0]);
      const std::span<const double> values = x.Row(tile, row);
      const std::span<const double> grad = grads.Row(tile, row);
      for (int64_t i = 0; i < tile.columns; ++i) {
        visit(i, model_.Multiply(model_.Load(grad[i]), model_.Load(weight[i])),
              normalizers[row].Apply(model_, values[i]));
      }
    };

    Buffer<Total> sums(band.rows);
    Buffer<Total> dots(band.rows);
    band.ForEachRow([&](const Tile& tile, int64_t row) {
      for_each_term(tile, row, [&](int64_t /*i*/, Inexact h, Inexact z) {
        sums[row].Add(h);
        dots[row].Add(model_.Multiply(h, z));
      });
    });
    ExpectBand(evaluation_.expect, 0, x_, band, [&](const Tile& tile, int64_t row, RowResults out) {
      const Inexact mean = centering_ == Centering::kMean ? sums[row].Mean(model_) : Inexact{};
      const Inexact dot = dots[row].Mean(model_);
      Inexact scale = normalizers[row].scale;
      // The usual formula in terms of x cubes the scale, so the result is unspecified if that cube
      // leaves the range.
      const double cube = scale.value * scale.value * scale.value;
      if (cube < model_.tiny || cube > model_.huge) scale.error = kAnything;
      for_each_term(tile, row, [&](int64_t i, Inexact h, Inexact z) {
        const Inexact rest = model_.Subtract(model_.Subtract(h, mean), model_.Multiply(z, dot));
        out.Set(i, model_.Multiply(scale, rest));
      });
    });
  }

  // The weight's gradient sums grad_out * z over the rows, and the bias's sums grad_out.
  void ExpectColumns(int64_t first, int64_t count) const {
    const int64_t height = std::min(kBlock / count, x_.count());
    Buffer<double> values(height * count);
    Buffer<double> grads(height * count);
    Buffer<Total> weight(count);
    Buffer<Total> bias(count);
    for (int64_t top = 0; top < x_.count(); top += height) {
      const Tile tile = {top, std::min(height, x_.count() - top), first, count};
      x_.Read(tile, values.data());
      grads_.Read(tile, grads.data());
      for (int64_t row = 0; row < tile.rows; ++row) {
        for (int64_t i = 0; i < count; ++i) {
          const Inexact grad = model_.Load(grads[row * count + i]);
          const Inexact z = normalizers_[top + row].Apply(model_, values[row * count + i]);
          weight[i].Add(model_.Multiply(grad, z));
          bias[i].Add(grad);
        }
      }
    }
    const Run run = {first, count};
    ExpectInexact(evaluation_.expect, 1, run, [&](int64_t i) { return weight[i].Sum(model_); });
    if (centering_ == Centering::kNone) return;
    ExpectInexact(evaluation_.expect, 2, run, [&](int64_t i) { return bias[i].Sum(model_); });
  }

  const Evaluation& evaluation_;
  Centering centering_;
  ErrorModel model_;
  Rows x_;
  Rows grads_;
  std::vector<Normalizer> normalizers_;
};

Operator NormGrad(const Operator& forward, Centering centering, std::string_view formula) {
  Operator op = GradientOf(forward);
  op.bound = fmt::format(
      "The errors that `{}` allows in the scale `r` and the normalized value `z`, carried through "
      "`{}` with `h = grad_out·weight`; unspecified where `r³` leaves the range. The other "
      "gradients have the bound of `sum` over the rows, "
      "plus the errors of their terms.",
      forward.name, formula);
  op.reference = [centering](const Evaluation& evaluation) {
    NormGradient(evaluation, centering).Expect();
  };
  return op;
}

}  // namespace

Operator LayerNormGradOp() {
  return NormGrad(LayerNormOp(), Centering::kMean, "r·(h - mean(h) - z·mean(h·z))");
}

Operator RmsNormGradOp() { return NormGrad(RmsNormOp(), Centering::kNone, "r·(h - z·mean(h·z))"); }

}  // namespace assay::ops
