// scaled_matmul.
#include "base/parallel.h"
#include "server/ops/error/total.h"
#include "server/ops/list.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/space.h"
#include "server/ops/sweep/variants.h"
#include "server/ops/walk/bands.h"
#include "server/ops/walk/multiply.h"

namespace assay::ops {
namespace {

// Hopper's fp8 tensor cores cut each term off below this share of the sum so far, and the usual
// libraries move that sum to float32 after this many terms.
constexpr double kFloat8SumUnit = 0x1p-13;
constexpr int64_t kTermsPerPartialSum = 128;

std::vector<DType> ScaledTargets() { return {DType::kBFloat16, DType::kFloat16, DType::kFloat32}; }

absl::Status CheckScale(const Shape& scale, const Shape& operand, std::string_view name) {
  const auto divides = [](int64_t blocks, int64_t extent) {
    return blocks == 0 ? extent == 0 : extent % blocks == 0;
  };
  if (scale.size() == 2 && divides(scale[0], operand[0]) && divides(scale[1], operand[1])) {
    return absl::OkStatus();
  }
  return ValueError("scale_{0} has shape {1}, but needs two axes that divide those of {0}, {2}",
                    name, ShapeText(scale), ShapeText(operand));
}

absl::Status InferScaledMatmul(Call& call) {
  ASSAY_RETURN_IF_ERROR(CheckAxes(call.inputs[0], "a", "[M,K]"));
  ASSAY_RETURN_IF_ERROR(CheckAxes(call.inputs[1], "b", "[K,N]"));
  const Shape& a = call.inputs[0].shape;
  const Shape& b = call.inputs[1].shape;
  if (a[1] != b[0]) {
    return ValueError("a has shape {} and b has shape {}, whose inner dimensions differ",
                      ShapeText(a), ShapeText(b));
  }
  ASSAY_RETURN_IF_ERROR(CheckScale(call.inputs[2].shape, a, "a"));
  ASSAY_RETURN_IF_ERROR(CheckScale(call.inputs[3].shape, b, "b"));
  ASSAY_ASSIGN_OR_RETURN(const DType to, TargetDType(call, ScaledTargets()));
  call.outputs = {{to, {a[0], b[1]}}};
  return absl::OkStatus();
}

// A tile of an operand, times its scales.
struct ScaledTile {
  ScaledTile(const Input& operand, const Input& scale, const Tile& tile)
      : values(tile.size()), magnitudes(tile.size()), pitch(tile.columns) {
    const Shape& shape = operand.type().shape;
    const Shape& blocks = scale.type().shape;
    const int64_t width = shape[1] / blocks[1];
    const int64_t first_block = tile.first_column / width;
    Buffer<double> scales((tile.first_column + tile.columns - 1) / width - first_block + 1);
    for (int64_t row = 0; row < tile.rows; ++row) {
      const int64_t at = tile.first_row + row;
      double* line = &values[row * pitch];
      operand.ReadReals({at * shape[1] + tile.first_column, tile.columns}, line);
      scale.ReadReals({at / (shape[0] / blocks[0]) * blocks[1] + first_block, std::ssize(scales)},
                      scales.data());
      for (int64_t i = 0; i < tile.columns; ++i) {
        greatest_whole = IsWhole(line[i]) ? std::max(greatest_whole, std::abs(line[i])) : kInf;
        line[i] *= scales[(tile.first_column + i) / width - first_block];
        magnitudes[row * pitch + i] = std::abs(line[i]);
      }
    }
  }

  std::vector<double> values;
  std::vector<double> magnitudes;
  int64_t pitch;
  // Before scaling; infinite unless all are whole numbers.
  double greatest_whole = 0;
};

void ExpectScaledTile(const Evaluation& evaluation, const ErrorModel& model, const Tile& tile) {
  const std::span<const Input> in = evaluation.inputs;
  const int64_t depth = in[0].type().shape[1];
  const bool is_float8 = IsFloat8(evaluation.call.dtype);
  std::vector<Inexact> sums(tile.size());
  std::vector<double> magnitudes(tile.size());
  std::vector<double> part(tile.size());
  std::vector<double> part_magnitudes(tile.size());
  for (int64_t first = 0; first < depth; first += kTermsPerPartialSum) {
    const int64_t terms = std::min(kTermsPerPartialSum, depth - first);
    const ScaledTile a(in[0], in[2], {tile.first_row, tile.rows, first, terms});
    const ScaledTile b(in[1], in[3], {first, terms, tile.first_column, tile.columns});
    const ProductSizes sizes = {tile.rows, terms, tile.columns};
    std::ranges::fill(part, 0);
    std::ranges::fill(part_magnitudes, 0);
    AddProduct(sizes, {a.values.data(), a.pitch}, {b.values.data(), b.pitch}, part.data());
    AddProduct(sizes, {a.magnitudes.data(), a.pitch}, {b.magnitudes.data(), b.pitch},
               part_magnitudes.data());
    const bool fits = terms * a.greatest_whole * b.greatest_whole * kFloat8SumUnit <= 1;
    const double growth = is_float8 && !fits ? (terms + 1) * kFloat8SumUnit : 0;
    for (int64_t i = 0; i < tile.size(); ++i) {
      sums[i].value += part[i];
      // No partial sum passes half of this.
      sums[i].error += growth * (part_magnitudes[i] + std::abs(part[i])) / 2;
      magnitudes[i] += part_magnitudes[i];
    }
  }
  // A kernel that declares its precision may keep the whole sum in the tensor core.
  const bool keeps_sum = is_float8 && evaluation.compute_roundoff;
  const double growth =
      depth * (keeps_sum ? std::max(model.sum_unit, kFloat8SumUnit) : model.sum_unit);
  for (int64_t row = 0; row < tile.rows; ++row) {
    const Run run = {(tile.first_row + row) * in[1].type().shape[1] + tile.first_column,
                     tile.columns};
    ExpectInexact(evaluation.expect, 0, run, [&](int64_t column) {
      const auto [value, narrow, chance] = sums[row * tile.columns + column];
      const double magnitude = magnitudes[row * tile.columns + column];
      if (!(magnitude <= model.huge)) return kUnspecified;
      return Inexact{value, narrow + growth * (magnitude + std::abs(value)) +
                                (4 * model.unit + 2 * model.input_unit) * magnitude +
                                2 * depth * model.tiny};
    });
  }
}

void ScaledMatmulReference(const Evaluation& evaluation) {
  constexpr int64_t kSide = 256;
  const ErrorModel model(evaluation, DType::kFloat32);
  const Shape& out = evaluation.call.outputs[0].shape;
  const int64_t across = (out[1] + kSide - 1) / kSide;
  ParallelBlocks((out[0] + kSide - 1) / kSide * across, 1, [&](int64_t tile, int64_t /*count*/) {
    const int64_t top = tile / across * kSide;
    const int64_t left = tile % across * kSide;
    ExpectScaledTile(evaluation, model,
                     {top, std::min(kSide, out[0] - top), left, std::min(kSide, out[1] - left)});
  });
}

// The rows and columns of a block of `a`, and of one of `b`. 0 stands for the whole axis.
constexpr auto kScaleBlocks = std::to_array<std::array<int64_t, 4>>(
    {{0, 0, 0, 0}, {1, 0, 0, 1}, {1, 128, 128, 128}, {1, 0, 0, 0}, {0, 0, 0, 1}, {1, 32, 32, 1}});

std::vector<Values> ScaledOperands(DType dtype) {
  const bool is_int8 = dtype == DType::kInt8;
  const double top = is_int8 ? 127 : 448;
  return {{"", is_int8 ? Plain(dtype).fill : Fill{Fill::Normal{0, 100}}},
          SmallIntegers(dtype),
          // The sums of these grow until a narrow one drops the terms.
          {"positive", {Fill::Uniform{top / 4, top}}},
          is_int8 ? Negative(dtype) : Tiny(dtype),
          is_int8 ? NearLimit(dtype) : Spread("wide", dtype, 0.01, top)};
}

Variant ScaledVariant(DType dtype, const Shape& a, const Shape& b, const Point& at) {
  Variant variant = TwoInputs(dtype, a, b, ScaledOperands(dtype)[at["values"]]);
  const auto& blocks = kScaleBlocks[at["blocks"]];
  const Shape extents = Joined(Joined(a, b), {1, 1, 1, 1});
  Shape counts(4, 1);
  for (size_t i = 0; i < counts.size(); ++i) {
    if (blocks[i] > 0 && extents[i] > 0 && extents[i] % blocks[i] == 0)
      counts[i] = extents[i] / blocks[i];
  }
  // A wrong scale is far off, and the longest sums still fit float16.
  const Fill scales = {Fill::Uniform{2e-4, 4e-3}};
  Append(variant.inputs, {{{DType::kFloat32, Slice(counts, 0, 2)}, scales},
                          {{DType::kFloat32, Slice(counts, 2, 4)}, scales}});
  if (variant.name == "tiny") variant.inputs[1].fill = ScaledOperands(dtype)[0].fill;
  if (variant.name == "tiny" || variant.name == "small_integers") {
    variant.inputs[2].fill = {Fill::Uniform{50, 1000}};
  }
  variant.attrs["to"] = std::string(Name(ScaledTargets()[at["to"]]));
  return variant;
}

Space ScaledMatmulSpace(DType dtype, const Attrs& /*given*/, const Variants& /*written*/) {
  const Factor to = Choice("to", ScaledTargets().size());
  const Factor blocks = Choice("blocks", kScaleBlocks.size());
  const Factor unblocked = {"blocks", {{0}, {1}}};
  const Factor values = Choice("values", ScaledOperands(dtype).size());
  return {.grids = {{{{"M", {{1}, {4, 16}, {33, 100}, {128, 256}}},
                      {"K", {{128, 256, 384}, {1024, 2560}, {4096, 7168, 14'336}}},
                      {"N", {{128, 256}, {384, 1024}, {4096}}},
                      blocks,
                      to}},
                    {{{"M", {{3, 17}, {129, 1031}}},
                      {"K", {{16, 48}, {33, 67, 200}, {1031, 4100}}},
                      {"N", {{8, 16}, {33, 100, 257}}},
                      unblocked,
                      values}},
                    {{{"M", {{0}, {1}, {2}}}, {"K", {{0}, {1}, {3}}}, {"N", {{0}, {1}, {2}}}},
                     Grid::kAll},
                    {{{"M", {{66'601}}}, {"K", {{16}}}, {"N", {{16}}}, unblocked}},
                    {{{"M", {{16}}},
                      {"K", {{128}, {4096}}},
                      {"N", {{128}}},
                      {"blocks", {{0}, {1}, {2}}},
                      {"to", {{2}}},
                      values},
                     Grid::kAll},
                    // Exact partial sums show a total that is kept in a 16-bit output.
                    {{{"M", {{16}}},
                      {"K", {{4096}}},
                      {"N", {{128}}},
                      {"blocks", {{2}}},
                      {"to", {{0}, {1}}},
                      {"values", {{1}}}},
                     Grid::kAll},
                    {{{"M", {{16}}},
                      {"K", {{16'384, 65'536}}},
                      {"N", {{16}}},
                      unblocked,
                      {"values", {{1}, {2}}},
                      to}}},
          .cost =
              [](const Point& at) {
                const double m = at["M"];
                const double k = at["K"];
                const double n = at["N"];
                return Cost{std::max({m * k, k * n, m * n}), m * k * n};
              },
          .make =
              [=](const Point& at) {
                return ScaledVariant(dtype, {at["M"], at["K"]}, {at["K"], at["N"]}, at);
              },
          .shaped =
              [=](const std::vector<Shape>& shapes) {
                const Shape& a = shapes[0];
                return ScaledVariant(
                    dtype, a, shapes.size() > 1 ? shapes[1] : Shape(a.rbegin(), a.rend()), {});
              },
          .is_for_models = true};
}

}  // namespace

Operator ScaledMatmulOp() {
  return {
      .name = "scaled_matmul",
      .summary =
          "The product of `a` `[M,K]` and `b` `[K,N]`, each times its float32 scales, in the "
          "dtype `to`. A scale's two axes divide its operand into equal blocks.",
      .inputs = {{"a"}, {"b"}, {"scale_a", InputSpec::kFloat32}, {"scale_b", InputSpec::kFloat32}},
      .outputs = {"out"},
      .attrs = {{"to", AttrSpec::kText, "bfloat16"}},
      .dtypes = {DType::kInt8, DType::kFloat8E4M3, DType::kFloat8E5M2},
      .bound =
          "That of `matmul` in float32, with `4u·S` for scaling operands or partial sums. For "
          "fp8, each run of 128 terms adds `129·2⁻¹⁴·(S + |sum|)` over that run: Hopper's "
          "tensor cores keep about 13 bits of a sum. A run of small whole numbers adds "
          "nothing. Any `compute` admits a kernel that never moves its sums to float32. "
          "An fp8 subnormal may not be flushed. Unspecified where an input is not finite.",
      .infer = InferScaledMatmul,
      .reference = ScaledMatmulReference,
      .dims = {{"M", "rows"}, {"K", "terms"}, {"N", "columns"}},
      .space = ScaledMatmulSpace,
      .flops = [](const Call& call) {
        return 2.0 * call.outputs[0].elements() * call.inputs[0].shape[1];
      }};
}

}  // namespace assay::ops
