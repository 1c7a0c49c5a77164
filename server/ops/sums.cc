// sum, mean and cumsum.
#include "server/ops/error/total.h"
#include "server/ops/list.h"
#include "server/ops/rules/reduction.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/row_space.h"
#include "server/ops/sweep/variants.h"
#include "server/ops/walk/bands.h"

namespace assay::ops {
namespace {

int64_t WrappingAdd(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

Rows ReducedRows(const Evaluation& evaluation) {
  return Rows::Along(evaluation.inputs[0], AttrOf<Ints>(evaluation.call, "axes"));
}

void ExpectTotals(const Evaluation& evaluation, Inexact (Total::*finish)(const ErrorModel&) const) {
  const ErrorModel model(evaluation);
  const Rows x = ReducedRows(evaluation);
  evaluation.expect.Independent(0, x.count());
  ForEachBand(x, [&](const Band& band) {
    BandReader<double> reader(x, band);
    Buffer<Total> totals(band.rows);
    band.ForEachRow([&](const Tile& tile, int64_t row) {
      totals[row].AddInputs(model, reader.Row(tile, row));
    });
    ExpectInexact(evaluation.expect, 0, {band.first_row, band.rows},
                  [&](int64_t row) { return (totals[row].*finish)(model); });
  });
}

void SumReference(const Evaluation& evaluation) {
  if (IsFloat(evaluation.call.dtype)) return ExpectTotals(evaluation, &Total::Sum);
  const Rows x = ReducedRows(evaluation);
  ForEachBand(x, [&](const Band& band) {
    BandReader<int64_t> reader(x, band);
    Buffer<int64_t> sums(band.rows, 0);
    band.ForEachRow([&](const Tile& tile, int64_t row) {
      for (const int64_t term : reader.Row(tile, row)) sums[row] = WrappingAdd(sums[row], term);
    });
    ExpectExact(evaluation.expect, x.dtype(), {band.first_row, band.rows}, sums.data());
  });
}

void ExpectIntegerScan(const Rows& x, const Band& band, Expectation& expect) {
  Buffer<int64_t> sums(band.rows, 0);
  Buffer<int64_t> block(band.room());
  for (const Tile& tile : band.tiles) {
    x.Read(tile, block.data());
    for (int64_t row = 0; row < band.rows; ++row) {
      for (int64_t& term : std::span(block.data() + row * tile.columns, tile.columns)) {
        term = sums[row] = WrappingAdd(sums[row], term);
      }
    }
    x.ForEachRun(tile,
                 [&](Run run, int64_t done) { ExpectExact(expect, x.dtype(), run, &block[done]); });
  }
}

void CumsumReference(const Evaluation& evaluation) {
  const Rows x = Rows::Along(evaluation.inputs[0], Ints{AxisOf(evaluation.call)});
  if (IsInteger(x.dtype())) {
    return ForEachBand(x, [&](const Band& band) { ExpectIntegerScan(x, band, evaluation.expect); });
  }
  const ErrorModel model(evaluation);
  evaluation.expect.Independent(0, x.count());
  ForEachBand(x, [&](const Band& band) {
    BandReader<double> reader(x, band);
    Buffer<Total> totals(band.rows);
    ExpectBand(evaluation.expect, 0, x, band, [&](const Tile& tile, int64_t row, RowResults out) {
      const std::span<const double> terms = reader.Row(tile, row);
      for (int64_t i = 0; i < tile.columns; ++i) {
        totals[row].Add(model.Load(terms[i]));
        out.Set(i, totals[row].Sum(model));
      }
    });
  });
}

Variants SummingSweep(DType dtype, const Attrs& /*given*/) {
  if (IsInteger(dtype)) return AxisSweep(dtype, {SmallIntegers(dtype)}, {Plain(dtype)});
  // Sums of these overflow a 16-bit accumulator, though a mean of them fits the dtype.
  const double top = dtype == DType::kFloat16 ? 6e4 : 1e30;
  std::vector<Values> hard = {Positive(),
                              Negative(dtype),
                              SmallIntegers(dtype),
                              LargeMean(dtype),
                              {"huge", {Fill::Uniform{top / 2, top}}},
                              Spread("extremes", dtype, 1e-30, top),
                              Spread("small", dtype, 1e-20, 1e-3)};
  // No infinities: a compensated sum and a running mean turn one into NaN.
  Append(hard, {NonFiniteRows()[0], NanAnywhere()});
  std::vector<Values> for_long = {Positive(), SmallIntegers(dtype)};
  Append(for_long, Spikes(1000));
  return AxisSweep(dtype, hard, for_long);
}

Variants SumSweep(DType dtype, const Attrs& given) {
  return ReductionSweep(dtype, SummingSweep(dtype, given),
                        IsFloat(dtype) ? Positive() : Plain(dtype));
}

}  // namespace

Operator SumOp() {
  Operator op = Reduction("sum", "The sum over `axes`; 0 if they are empty.",
                          DTypesWhere({IsWideInteger, IsFloat}));
  op.bound =
      "Integers are exact, and wrap. Floats: `(n - 1)u·S`, where `S` is the greater of the sums of "
      "the positive and of the negative terms, which no partial sum passes in any order. If every "
      "term is a whole number and `S ≤ 1/u`, every order is exact, and the bound is 0.";
  op.has_long_sums = true;
  op.reference = SumReference;
  op.sweep = SumSweep;
  return op;
}

Operator MeanOp() {
  Operator op = Reduction("mean", "The mean over `axes`; NaN if they are empty.", FloatDTypes());
  op.bound =
      "`(n + 4)u·mean(|x|)`, which admits dividing the sum, scaling each term, and a running mean.";
  op.has_long_sums = true;
  op.reference = [](const Evaluation& evaluation) { ExpectTotals(evaluation, &Total::Mean); };
  op.sweep = SumSweep;
  return op;
}

Operator CumsumOp() {
  Operator op = {.name = "cumsum",
                 .summary = "Inclusive running sums along `axis`.",
                 .inputs = {{"x"}},
                 .outputs = {"out"},
                 .attrs = {{"axis", AttrSpec::kInt, int64_t{-1}}},
                 .dtypes = DTypesWhere({IsWideInteger, IsFloat}),
                 .has_long_sums = true,
                 .bound = "For each element, the bound of `sum` over the terms up to it.",
                 .infer = InferAlongAxis,
                 .reference = CumsumReference,
                 .sweep = SummingSweep,
                 .large = LargeInput,
                 .flops = FlopsPerElement(1)};
  SetRowSpace(op, {RowFamily::kOne});
  return op;
}

}  // namespace assay::ops
