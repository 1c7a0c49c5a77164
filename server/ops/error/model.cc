#include "server/ops/error/model.h"

#include <bit>

#include "tensor/simd/widest.h"

namespace assay::ops {

ErrorModel::ErrorModel(const Evaluation& evaluation, DType dtype) : luck(evaluation.call) {
  const FloatFormat& stored = FormatOf(dtype);
  const FloatFormat& single = FormatOf(DType::kFloat32);
  const FloatFormat& half = FormatOf(DType::kFloat16);
  const FloatFormat* range = dtype == DType::kFloat64 ? &stored : &single;
  unit = sum_unit = dtype == DType::kFloat64 ? 2 * stored.unit_roundoff : single.unit_roundoff;
  if (const double declared = evaluation.compute_roundoff.value_or(0); declared > unit) {
    unit = declared;
    sum_unit = evaluation.sums_in_float32 ? single.unit_roundoff : declared;
    // Tensor cores truncate, which loses twice what rounding does.
    if (declared > stored.unit_roundoff && !evaluation.inputs_are_exact) input_unit = 2 * declared;
    range = declared == half.unit_roundoff && !evaluation.sums_in_float32 ? &half : &single;
  }
  tiny = range->least_normal;
  huge = range->greatest;
  flush_below = std::max(stored.least_normal, tiny);
  storage_unit = stored.unit_roundoff;
  storage_tiny = stored.least_subnormal;
  // A 16-bit sum soon stops growing, which is no matter of chance.
  likely = evaluation.likely && sum_unit <= single.unit_roundoff;
}

bool ErrorModel::FlushesAny(std::span<const double> inputs) const {
  return simd::InWidestVectors([inputs, model = *this] {
    uint64_t bits = 0;  // Unlike a search that stops early, this loop is vectorized.
    for (const double x : inputs) bits |= std::bit_cast<uint64_t>(model.Flushed(x));
    return bits != 0;
  });
}

}  // namespace assay::ops
