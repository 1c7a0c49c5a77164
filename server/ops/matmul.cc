// matmul and its gradient.
#include "base/parallel.h"
#include "server/ops/error/dot_products.h"
#include "server/ops/list.h"
#include "server/ops/rules/gradient.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/sizes.h"
#include "server/ops/sweep/space.h"
#include "server/ops/sweep/variants.h"
#include "server/ops/walk/bands.h"

namespace assay::ops {
namespace {

// A vector stands for a matrix of one row if it is `a`, and of one column if it is `b`.
Shape MatrixShapeOfA(const Shape& a) { return a.size() == 1 ? Shape{1, a[0]} : a; }
Shape MatrixShapeOfB(const Shape& b) { return b.size() == 1 ? Shape{b[0], 1} : b; }

Shape BatchOf(const Shape& matrices) { return Slice(matrices, 0, std::ssize(matrices) - 2); }

absl::Status InferMatmul(Call& call) {
  const auto refuse = [&](std::string_view reason) {
    return ValueError("a has shape {} and b has shape {}, {}", ShapeText(call.inputs[0].shape),
                      ShapeText(call.inputs[1].shape), reason);
  };
  if (call.inputs[0].rank() == 0 || call.inputs[1].rank() == 0) {
    return refuse("but neither may be 0-D");
  }
  const Shape a = MatrixShapeOfA(call.inputs[0].shape);
  const Shape b = MatrixShapeOfB(call.inputs[1].shape);
  if (a.back() != b.end()[-2]) return refuse("whose inner dimensions differ");
  std::optional<Shape> shape = Broadcast(BatchOf(a), BatchOf(b));
  if (!shape) return refuse("whose batch dimensions do not broadcast");
  if (call.inputs[0].rank() > 1) shape->push_back(a.end()[-2]);
  if (call.inputs[1].rank() > 1) shape->push_back(b.back());
  call.outputs = {{call.dtype, *shape}};
  return absl::OkStatus();
}

// An input as a batch of matrices.
struct Matrices {
  Matrices(const Input& from, const Shape& shape, const Shape& full_batch)
      : input(&from),
        batch(AxesOf(shape, Joined(full_batch, {shape.end()[-2], shape.back()}))),
        rows(batch.end()[-2]),
        columns(batch.back()) {
    batch.resize(full_batch.size());
  }

  Matrices Transposed() const {
    Matrices result = *this;
    std::swap(result.rows, result.columns);
    return result;
  }

  // The `summed` batch axes join the columns, and the rest the rows.
  Rows AsRows(const Ints& summed) const {
    return {*input, Joined(Unpicked(batch, summed), {rows}),
            Joined(Picked(batch, summed), {columns})};
  }

  const Input* input;
  Axes batch;
  Axis rows;
  Axis columns;
};

// Gives left * right, summed over the batch axes along which `own_batch` is broadcast.
void ExpectProduct(const Evaluation& evaluation, int output, const Shape& own_batch,
                   const Matrices& left, const Matrices& right) {
  const int64_t total = evaluation.call.outputs[output].elements();
  if (total == 0) return;
  const Shape own = *Broadcast(own_batch, Shape(left.batch.size(), 1));
  Ints summed = AxisRange(0, std::ssize(own));
  std::erase_if(summed, [&](int64_t axis) { return own[axis] == left.batch[axis].extent; });
  const Rows a = left.AsRows(summed);
  const Rows b = right.Transposed().AsRows(summed);
  const int64_t height = left.rows.extent;
  const int64_t width = right.columns.extent;
  // Larger tiles read each input fewer times, but leave cores idle in a small product.
  const int64_t side = height * width >= 1 << 20 ? 512 : 128;
  const int64_t down = (height + side - 1) / side;
  const int64_t across = (width + side - 1) / side;
  const int64_t tile_work = std::min(height, side) * std::min(width, side) * (a.length() + 1);
  const ErrorModel model(evaluation);
  evaluation.expect.Independent(output, std::max(height, width));

  const auto compute = [&](int64_t first_tile, int64_t tiles) {
    DotProducts products(model, a, b);
    ResultBuffer results(std::min(width, side));
    for (int64_t tile = first_tile; tile < first_tile + tiles; ++tile) {
      const int64_t matrix = tile / (down * across);
      const int64_t top = tile / across % down * side;
      const int64_t first_column = tile % across * side;
      const Run a_rows = {matrix * height + top, std::min(side, height - top)};
      const Run b_rows = {matrix * width + first_column, std::min(side, width - first_column)};
      products.Compute(a_rows, b_rows);
      for (int64_t row = 0; row < a_rows.count; ++row) {
        products.GetRow(row, results.results());
        evaluation.expect.Near(output, {(a_rows.begin + row) * width + first_column, b_rows.count},
                               results.results().bounded());
      }
    }
  };
  ParallelBlocks(total / (height * width) * down * across, 1 + 16 * kBlock / tile_work, compute);
}

struct MatmulOperands {
  explicit MatmulOperands(const Evaluation& evaluation)
      : a_shape(MatrixShapeOfA(evaluation.call.inputs[0].shape)),
        b_shape(MatrixShapeOfB(evaluation.call.inputs[1].shape)),
        batch(*Broadcast(BatchOf(a_shape), BatchOf(b_shape))),
        a(evaluation.inputs[0], a_shape, batch),
        b(evaluation.inputs[1], b_shape, batch) {}

  Shape a_shape;
  Shape b_shape;
  Shape batch;
  Matrices a;
  Matrices b;
};

void MatmulReference(const Evaluation& evaluation) {
  const MatmulOperands in(evaluation);
  ExpectProduct(evaluation, 0, in.batch, in.a, in.b);
}

void MatmulGradReference(const Evaluation& evaluation) {
  const MatmulOperands in(evaluation);
  const Matrices grad(evaluation.inputs[2],
                      Joined(in.batch, {in.a.rows.extent, in.b.columns.extent}), in.batch);
  ExpectProduct(evaluation, 0, BatchOf(in.a_shape), grad, in.b.Transposed());
  ExpectProduct(evaluation, 1, BatchOf(in.b_shape), in.a.Transposed(), grad);
}

double MatmulFlops(const Call& call) {
  const Shape a = MatrixShapeOfA(call.inputs[0].shape);
  const Shape b = MatrixShapeOfB(call.inputs[1].shape);
  return 2.0 * NumElements(*Broadcast(BatchOf(a), BatchOf(b))) * a.end()[-2] * a.back() * b.back();
}

Variants MatmulSweep(DType dtype, const Attrs& /*given*/) {
  Variants variants;
  const auto add = [&](int64_t m, int64_t k, int64_t n, const Values& values = {}) {
    variants.push_back(TwoInputs(dtype, {m, k}, {k, n}, values));
  };
  const std::vector<std::pair<Shape, Shape>> ranks = {
      {{1}, {1}},
      {{0}, {0}},
      {{33}, {33}},
      {{5}, {5, 3}},
      {{3, 5}, {5}},
      {{4}, {2, 4, 4}},
      {{2, 4, 4}, {4}},
      {{2, 3, 5}, {2, 5, 4}},
      {{2, 3, 5}, {5, 4}},
      {{3, 5}, {2, 5, 4}},
      {{1, 3, 5}, {3, 5, 4}},
      {{3, 3, 5}, {1, 5, 4}},
      {{2, 1, 3, 4}, {2, 4, 3}},
      {{1, 2, 3, 4}, {2, 1, 4, 3}},
      {{0, 3, 5}, {5, 4}},
      {{1, 3, 5}, {0, 5, 4}},
      {{2, 3, 0}, {2, 0, 4}},
      {{2, 3, 17, 9}, {2, 3, 9, 33}},
      {{2, 1, 2, 1, 3, 1, 2, 3}, {2, 1, 2, 1, 2, 3, 2}}};
  for (const auto& [a, b] : ranks) variants.push_back(TwoInputs(dtype, a, b, {}));
  for (const auto [m, k, n] : std::to_array<std::array<int64_t, 3>>({{1, 1, 1},
                                                                     {0, 3, 2},
                                                                     {2, 3, 0},
                                                                     {3, 0, 2},
                                                                     {2, 2, 2},
                                                                     {5, 1, 7},
                                                                     {1, 9, 33},
                                                                     {33, 9, 1},
                                                                     {4, 4, 4},
                                                                     {16, 16, 16},
                                                                     {17, 15, 9},
                                                                     {32, 64, 32},
                                                                     {33, 31, 65},
                                                                     {65, 33, 31},
                                                                     {129, 9, 130},
                                                                     {1025, 3, 2},
                                                                     {2, 3, 1025}})) {
    add(m, k, n);
  }
  for (const int64_t length : kEdgeLengths) add(3, length, 2);
  // Each of m, k and n is made long in turn, since the product or a gradient sums over each.
  const Values exact = SmallIntegers(dtype);
  for (const Values& values : {Positive(), exact}) {
    add(2, 4099, 3, values);
    add(4099, 2, 3, values);
    add(3, 2, 4099, values);
  }
  add(1, kPast16Bits, 1, exact);
  // Indexing does not depend on the dtype, so only float32 runs the costliest shapes.
  if (dtype == DType::kFloat32) {
    add(kPast16Bits, 1, 2, exact);
    add(2, 1, kPast16Bits, exact);
    variants.push_back(TwoInputs(dtype, {kPast16Bits, 1, 2}, {kPast16Bits, 2, 1}, exact));
  }
  // Zeros are multiplied by infinities and NaN, which exposes a kernel that skips zeros.
  const Values non_finite = Sprinkled("non_finite", exact.fill, {kInf, -kInf, kNan}, {}, 0.015);
  // The products overflow or underflow float16, though some of their sums do not.
  const Values wide = Spread("wide", dtype, 1e-4, dtype == DType::kFloat16 ? 400 : 1e12);
  for (const Values& values : {Negative(dtype), exact, non_finite, wide}) {
    add(9, 5, 11, values);
    add(17, 35, 18, values);
    add(16, 32, 16, values);  // Whole tiles, which often have a path of their own.
  }
  add(4, 5, 4);  // In the `shared` layout, this is a matrix times its own transpose.
  return variants;
}

Space MatmulSpace(DType dtype, const Attrs& /*given*/, const Variants& written) {
  using sizes::One, sizes::Small, sizes::Ragged, sizes::Tiles, sizes::Hidden;
  const std::vector<Values> values = KindsOfValues(written);
  const Factor hard = Choice("values", 1, std::ssize(values));
  const Factor unbatched = {.name = "B", .classes = {One()}, .is_pinned = true};
  const auto cube = [&](const std::vector<Ints>& classes, Grid::Crossing crossing) {
    return Grid{{unbatched, {"M", classes}, {"K", classes}, {"N", classes}}, crossing};
  };
  const auto just = [&](int64_t m, int64_t k, int64_t n) {
    return Grid{{unbatched, {"M", {{m}}}, {"K", {{k}}}, {"N", {{n}}}}};
  };
  const auto with_hard_values = [&](Grid grid) {
    grid.factors.push_back(hard);
    return grid;
  };
  std::vector<Grid> grids = {
      cube({One(), Small(), Ragged(), Tiles(), Hidden(), {2051, 4100, 8195}}, Grid::kPairs),
      cube({{1, 2, 3}, {8, 16, 32}, {33, 67, 129, 200}, {128, 256, 384}, {2048, 4096, 8192}},
           Grid::kAll),
      // A model's projections, and a sum over a vocabulary.
      just(128, 2048, 2048),
      just(1024, 512, 1024),
      just(8, 32768, 32),
      just(2, 151'936, 8),
      just(4, 32, 128'256),
      {{{"B", {{2, 3}, {8, 12, 32}}},
        {"M", {{1, 7}, {33, 100}, {64, 128}}},
        {"K", {{40, 67}, {64, 128}, {2048, 4100}}},
        {"N", {{1, 8}, {33, 100}, {64, 128}}},
        Choice("shared", 0, 3)}},
      with_hard_values(just(128, 128, 128)),
      with_hard_values(just(16, 4096, 32)),
      with_hard_values(just(1, 2048, 128))};
  const auto make = [=](const Point& point) {
    Variant variant = TwoInputs(dtype, {point["M"], point["K"]}, {point["K"], point["N"]},
                                values[point["values"]]);
    for (int i = 0; i < 2 && point["B"] != 1; ++i) {
      Shape& shape = variant.inputs[i].type.shape;
      if (point["shared"] != i + 1) shape.insert(shape.begin(), point["B"]);
    }
    return variant;
  };
  const auto cost = [](const Point& point) {
    const auto [b, m, k, n] = std::array<double, 4>{1.0 * point["B"], 1.0 * point["M"],
                                                    1.0 * point["K"], 1.0 * point["N"]};
    return Cost{b * std::max({m * k, k * n, m * n}), b * m * k * n};
  };
  // With one shape, `b` has that of a's transpose.
  const auto shaped = [=](const std::vector<Shape>& shapes) {
    Shape b = shapes.back();
    if (shapes.size() == 1 && b.size() > 1) std::swap(b.end()[-1], b.end()[-2]);
    return TwoInputs(dtype, shapes[0], shapes.size() > 1 ? shapes[1] : b, {});
  };
  return {std::move(grids), cost, make, shaped};
}

}  // namespace

Operator MatmulOp() {
  return {
      .name = "matmul",
      .summary =
          "The matrix product, as `numpy.matmul`: batches broadcast, and an empty inner "
          "dimension gives zeros.",
      .inputs = {{"a"}, {"b"}},
      .outputs = {"out"},
      .dtypes = FloatDTypes(),
      .gradient = "matmul_grad",
      .has_long_sums = true,
      .bound =
          "`k·u·(S + |out|) + u·S`, where `S = Σ|a·b|` over the `k` terms. No partial sum passes "
          "`(S + |out|)/2`, so this admits any order, fused multiply-add, and the truncating "
          "adders of tensor cores. It is 0 for whole numbers with `S ≤ 1/u`.",
      .infer = InferMatmul,
      .reference = MatmulReference,
      .sweep = MatmulSweep,
      .large = [](DType dtype, const Attrs&) -> Variants {
        if (!SuitsLarge(dtype)) return {};
        return {TwoInputs(dtype, {kLargeRows, 2}, {2, kLargeColumns}, {})};
      },
      .dims = {{"B", "matrices"}, {"M", "rows of `a`"}, {"K", "terms"}, {"N", "columns of `b`"}},
      .space = MatmulSpace,
      .flops = MatmulFlops};
}

Operator MatmulGradOp() {
  Operator op = GradientOf(MatmulOp());
  op.bound =
      "The bound of `matmul`, for `grad_out·bᵀ` and `aᵀ·grad_out`. Batch axes along which an input "
      "was broadcast join the sum.";
  op.reference = MatmulGradReference;
  return op;
}

}  // namespace assay::ops
