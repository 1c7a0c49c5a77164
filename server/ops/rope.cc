// rope, and its gradient.
#include "base/parallel.h"
#include "server/ops/list.h"
#include "server/ops/rules/check_each.h"
#include "server/ops/rules/gradient.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/sizes.h"
#include "server/ops/sweep/space.h"
#include "server/ops/sweep/variants.h"
#include "server/ops/walk/bands.h"

namespace assay::ops {
namespace {

absl::Status InferRope(Call& call) {
  ASSAY_RETURN_IF_ERROR(CheckAxes(call.inputs[0], "x", "[T,H,D]"));
  ASSAY_RETURN_IF_ERROR(CheckAxes(call.inputs[1], "cos", "[P,R/2]"));
  const Shape& x = call.inputs[0].shape;
  const Shape& cos = call.inputs[1].shape;
  if (call.inputs[2].shape != cos) {
    return ValueError("sin has shape {}, but cos has {}", ShapeText(call.inputs[2].shape),
                      ShapeText(cos));
  }
  if (cos[1] > x[2] / 2) {
    return ValueError("cos has {} columns, but a head of x has only {} pairs", cos[1], x[2] / 2);
  }
  if (call.inputs[3].shape != Shape{x[0]}) {
    return ValueError("positions has shape {}, but x has {} tokens",
                      ShapeText(call.inputs[3].shape), x[0]);
  }
  return InferSameType(call);
}

absl::Status CheckPositions(const Call& call, std::span<const Input> inputs) {
  const int64_t rows = call.inputs[1].shape[0];
  return CheckEach<int64_t>(
      inputs[3], [=](int64_t position) { return position >= 0 && position < rows; },
      [=](const std::string& element, int64_t position) {
        return IndexError("positions{} is {}, but cos has {} rows", element, position, rows);
      });
}

// The gradient is the same rotation of `grad_out`, the other way.
void ExpectRotation(const Evaluation& evaluation, const Input& x, double direction) {
  if (x.type().elements() == 0) return;
  const ErrorModel model(evaluation);
  const int64_t heads = x.type().shape[1];
  const int64_t depth = x.type().shape[2];
  const int64_t pairs = evaluation.call.inputs[1].shape[1];
  const bool interleaved = AttrOf<int64_t>(evaluation.call, "interleaved") != 0;
  const auto of_table = [&](double value) {
    return Inexact{value, model.input_unit * std::abs(value) + model.tiny};
  };
  const int64_t heads_at_once = 1 + kBlock / depth;
  ParallelBlocks(x.type().elements() / depth, heads_at_once, [&](int64_t first, int64_t count) {
    const Run run = {first * depth, count * depth};
    Buffer<double> values(run.count);
    x.ReadReals(run, values.data());
    Buffer<double> cos(pairs);
    Buffer<double> sin(pairs);
    ResultBuffer results(run.count);
    for (int64_t head = 0; head < count; ++head) {
      if (head == 0 || (first + head) % heads == 0) {
        int64_t position = 0;
        evaluation.inputs[3].ReadIntegers({(first + head) / heads, 1}, &position);
        evaluation.inputs[1].ReadReals({position * pairs, pairs}, cos.data());
        evaluation.inputs[2].ReadReals({position * pairs, pairs}, sin.data());
      }
      const double* in = &values[head * depth];
      const RowResults out = results.results().After(head * depth);
      for (int64_t pair = 0; pair < pairs; ++pair) {
        const int64_t i = interleaved ? 2 * pair : pair;
        const int64_t j = interleaved ? i + 1 : i + pairs;
        const Inexact a = model.Load(in[i]);
        const Inexact b = model.Load(in[j]);
        const Inexact c = of_table(cos[pair]);
        const Inexact s = of_table(direction * sin[pair]);
        out.Set(i, model.Subtract(model.Multiply(a, c), model.Multiply(b, s)));
        out.Set(j, model.Add(model.Multiply(b, c), model.Multiply(a, s)));
      }
      for (int64_t i = 2 * pairs; i < depth; ++i) out.Set(i, model.Load(in[i]));
    }
    evaluation.expect.Near(0, run, results.results().bounded());
  });
}

Variant RopeVariant(DType dtype, const Shape& x, const Shape& table, DType positions,
                    const Values& values) {
  // Independent tables also expose a kernel that derives one from the other.
  const Variant::Tensor cos = {{DType::kFloat32, table}, {Fill::Uniform{-1, 1}}};
  const int64_t last_row = std::max<int64_t>(table.empty() ? 1 : table[0], 1) - 1;
  Variant variant = OneInput(dtype, x, values);
  Append(variant.inputs,
         {cos, cos, {{positions, {x.empty() ? 0 : x[0]}}, {Fill::Integers{0, last_row}}}});
  if (positions == DType::kInt32) variant.name += variant.name.empty() ? "int32" : ",int32";
  return variant;
}

Space RopeSpace(DType dtype, const Attrs& /*given*/, const Variants& /*written*/) {
  const std::vector<Values> values =
      PlainAnd({LargeMean(dtype), Spread("wide", dtype, 1e-4, 1e4), NanAnywhere()});
  const Factor pairing = Choice("interleaved", 0, 2);
  const Factor index = Choice("int32", 0, 2);
  const Factor whole = {.name = "R", .same_as = "D"};
  const Factor tables = {"P", {{1, 7}, {512, 4096}, {32'768, 131'072}}};
  const Factor tokens = {"T", {sizes::One(), sizes::Small(), sizes::Ragged(), {128, 512, 2048}}};
  const Factor heads = {"H", {{1}, {2, 3, 7}, {8, 32, 40}, {128}}};
  return {.grids = {{{tokens,
                      heads,
                      {"D", {{8, 16, 32}, {64}, {128}, {72, 80, 96}, {256, 512}}},
                      whole,
                      tables,
                      pairing,
                      index}},
                    {{{"T", {{3, 16}, {100, 256}}},
                      {"H", {{1, 5}, {32}}},
                      {"D", {{64, 80}, {128, 193}}},
                      {"R", {{2, 6}, {20, 32}, {48, 64}}},
                      {"P", {{300}}},
                      pairing,
                      index}},
                    {{{"T", {{0}, {1}, {2}}},
                      {"H", {{0}, {1}, {2}}},
                      {"D", {{1}, {2}, {4}, {7}}},
                      whole,
                      {"P", {{1}, {3}}},
                      pairing},
                     Grid::kAll},
                    {{{"T", {sizes::Many()}},
                      {"H", {{1}}},
                      {"D", {{2, 16}}},
                      whole,
                      {"P", {{66'601}}},
                      pairing}},
                    {{{"T", {{9}}},
                      {"H", {{4}}},
                      {"D", {{128}}},
                      {"R", {{0}, {64}, {128}}},
                      {"P", {{50}}},
                      pairing,
                      Choice("values", values.size())},
                     Grid::kAll}},
          .cost =
              [](const Point& at) {
                return Cost{std::max(1.0 * at["T"] * at["H"] * at["D"], 0.5 * at["P"] * at["R"])};
              },
          .make =
              [=](const Point& at) {
                Variant variant = RopeVariant(
                    dtype, {at["T"], at["H"], at["D"]}, {at["P"], at["R"] / 2},
                    at["int32"] != 0 ? DType::kInt32 : DType::kInt64, values[at["values"]]);
                variant.attrs["interleaved"] = at["interleaved"];
                return variant;
              },
          .shaped =
              [=](const std::vector<Shape>& shapes) {
                const Shape& x = shapes[0];
                const Shape usual_table = {4096, x.empty() ? 0 : x.back() / 2};
                return RopeVariant(dtype, x, shapes.size() > 1 ? shapes[1] : usual_table,
                                   DType::kInt64, {});
              }};
}

}  // namespace

Operator RopeOp() {
  return {.name = "rope",
          .summary =
              "For `x` `[T,H,D]` and float32 tables `[P,R/2]`: rotates the first `R` elements of "
              "each head by row `positions[t]`, and copies the rest. A pair is `(i, i + R/2)`, or "
              "`(2i, 2i + 1)` if `interleaved`.",
          .inputs = {{"x"},
                     {"cos", InputSpec::kFloat32},
                     {"sin", InputSpec::kFloat32},
                     {"positions", InputSpec::kIndex}},
          .outputs = {"out"},
          .attrs = {{"interleaved", AttrSpec::kBool, int64_t{0}}},
          .dtypes = FloatDTypes(),
          .gradient = "rope_grad",
          .bound =
              "`u·(|a·cos| + |b·sin| + |out|)` for a pair `(a, b)`. The tables may not be rounded "
              "to a 16-bit dtype.",
          .infer = InferRope,
          .check_values = CheckPositions,
          .reference = [](const Evaluation& e) { ExpectRotation(e, e.inputs[0], 1); },
          .dims = {{"T", "tokens"},
                   {"H", "heads"},
                   {"D", "the head size"},
                   {"R", "its rotated part"},
                   {"P", "rows of the tables"}},
          .space = RopeSpace,
          .flops = FlopsPerElement(3)};
}

Operator RopeGradOp() {
  Operator op = GradientOf(RopeOp());
  op.bound = RopeOp().bound;
  op.reference = [](const Evaluation& e) { ExpectRotation(e, e.inputs[4], -1); };
  return op;
}

}  // namespace assay::ops
