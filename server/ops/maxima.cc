// max and argmax.
#include <cmath>

#include "server/ops/list.h"
#include "server/ops/rules/reduction.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/row_space.h"
#include "server/ops/sweep/variants.h"
#include "server/ops/walk/bands.h"

namespace assay::ops {
namespace {

absl::Status RefuseEmptyAxes(const Call& call, const Ints& axes) {
  for (const int64_t axis : axes) {
    if (call.inputs[0].shape[axis] > 0) continue;
    return ValueError("x has shape {}, and its empty axis {} has no greatest element",
                      ShapeText(call.inputs[0].shape), axis);
  }
  return absl::OkStatus();
}

absl::Status InferArgmax(Call& call) {
  ASSAY_RETURN_IF_ERROR(NormalizeAxis(call));
  call.outputs = {{DType::kInt64, ReducedShape(call, {AxisOf(call)})}};
  return RefuseEmptyAxes(call, {AxisOf(call)});
}

bool Beats(int64_t value, int64_t best) { return value > best; }
bool Beats(double value, double best) { return !(value <= best) && !std::isnan(best); }

enum class Wanted : uint8_t { kValue, kPosition };

template <typename T>
void ExpectMaximaOf(const Rows& x, Wanted wanted, Expectation& expect) {
  ForEachBand(x, [&](const Band& band) {
    BandReader<T> reader(x, band);
    Buffer<T> best(band.rows);
    Buffer<int64_t> positions(band.rows, 0);
    band.ForEachRow([&](const Tile& tile, int64_t row) {
      const std::span<const T> values = reader.Row(tile, row);
      if (tile.first_column == 0) best[row] = values[0];
      for (int64_t i = 0; i < tile.columns; ++i) {
        if (!Beats(values[i], best[row])) continue;
        best[row] = values[i];
        positions[row] = tile.first_column + i;
      }
    });
    const Run run = {band.first_row, band.rows};
    if (wanted == Wanted::kPosition) return expect.Exact(0, run, positions.data());
    ExpectExact(expect, x.dtype(), run, best.data());
  });
}

void ExpectMaxima(const Evaluation& evaluation, const Ints& axes, Wanted wanted) {
  const Rows x = Rows::Along(evaluation.inputs[0], axes);
  if (IsFloat(x.dtype())) return ExpectMaximaOf<double>(x, wanted, evaluation.expect);
  ExpectMaximaOf<int64_t>(x, wanted, evaluation.expect);
}

Variants MaximaSweep(DType dtype) {
  std::vector<Values> hard = {Negative(dtype), SmallIntegers(dtype)};
  if (IsInteger(dtype)) {
    const int64_t least = LimitsOf(dtype).least;
    Append(hard, {NearLimit(dtype), {"least", {Fill::Integers{least, least}}}});
    return AxisSweep(dtype, hard, {Spikes(100)[0]});
  }
  // The first two lie below any finite value that a kernel might start from.
  const double greatest = FormatOf(dtype).greatest;
  Append(hard, {{"minus_infinity", {Fill::Constant{std::complex<double>(-kInf)}}},
                {"lowest", {Fill::Uniform{-greatest, -greatest / 2}}},
                {"close", {Fill::Uniform{1, 1 + 32 * FormatOf(dtype).unit_roundoff}}},
                Sprinkled("signed_zeros", Negative(dtype).fill, {0.0, -0.0}, {}, 0.3),
                Extremes(dtype),
                Tiny(dtype)});
  Append(hard, NonFiniteRows());
  std::vector<Values> for_long = Spikes(100);
  Append(for_long, {Negative(dtype), NonFiniteRows()[0]});
  return AxisSweep(dtype, hard, for_long);
}

}  // namespace

Operator MaxOp() {
  Operator op = Reduction("max", "The greatest element over `axes`, or NaN if there is one.",
                          DTypesWhere({IsInteger, IsFloat}));
  op.bound = "Exact.";
  op.infer = [reduce = op.infer](Call& call) {
    ASSAY_RETURN_IF_ERROR(reduce(call));
    return RefuseEmptyAxes(call, AttrOf<Ints>(call, "axes"));
  };
  op.reference = [](const Evaluation& evaluation) {
    ExpectMaxima(evaluation, AttrOf<Ints>(evaluation.call, "axes"), Wanted::kValue);
  };
  op.sweep = [](DType dtype, const Attrs&) {
    return ReductionSweep(dtype, MaximaSweep(dtype), Negative(dtype));
  };
  return op;
}

Operator ArgmaxOp() {
  Operator op = Reduction(
      "argmax", "The int64 position of the first greatest element along `axis`; NaN is greatest.",
      DTypesWhere({IsInteger, IsFloat}));
  op.attrs[0] = {"axis", AttrSpec::kInt, int64_t{-1}};
  op.bound = "Exact.";
  op.infer = InferArgmax;
  SetRowSpace(op, {RowFamily::kOne, 2, SetKeepdims});
  op.reference = [](const Evaluation& evaluation) {
    ExpectMaxima(evaluation, {AxisOf(evaluation.call)}, Wanted::kPosition);
  };
  op.sweep = [](DType dtype, const Attrs&) { return WithSomeKeepdims(MaximaSweep(dtype)); };
  op.large = LargeInput;
  return op;
}

}  // namespace assay::ops
