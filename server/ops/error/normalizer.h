// The statistics by which layer_norm and rms_norm normalize a row, with their errors.
#ifndef ASSAY_SERVER_OPS_ERROR_NORMALIZER_H_
#define ASSAY_SERVER_OPS_ERROR_NORMALIZER_H_

#include "server/ops/error/model.h"
#include "server/ops/walk/bands.h"

namespace assay::ops {

// layer_norm takes the mean off, and rms_norm does not.
enum class Centering : uint8_t { kMean, kNone };

struct Normalizer {
  Inexact mean;
  Inexact scale;  // 1 / sqrt(variance + epsilon).

  Inexact Apply(const ErrorModel& model, double x) const {
    return model.Stored(model.Multiply(model.Subtract(model.Load(x), mean), scale));
  }
};

// An input with one row for each position before the call's `axis`.
Rows NormalizedRows(const Evaluation& evaluation, const Input& input);

// Returns a normalizer for each row of the band.
Buffer<Normalizer> MeasureBand(const ErrorModel& model, const Call& call, Centering centering,
                               const Band& band, BandReader<double>& x);

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_ERROR_NORMALIZER_H_
