// add, sub, mul, div and maximum, and the gradient of mul.
#include <complex>

#include "server/ops/error/elementwise.h"
#include "server/ops/error/total.h"
#include "server/ops/list.h"
#include "server/ops/rules/gradient.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/row_space.h"
#include "server/ops/sweep/variants.h"

namespace assay::ops {
namespace {

using Complex = std::complex<double>;

absl::Status InferBroadcast(Call& call) {
  const std::optional<Shape> shape = Broadcast(call.inputs[0].shape, call.inputs[1].shape);
  if (!shape) {
    return ValueError("x has shape {} and y has shape {}, which do not broadcast",
                      ShapeText(call.inputs[0].shape), ShapeText(call.inputs[1].shape));
  }
  call.outputs = {{call.dtype, *shape}};
  return absl::OkStatus();
}

// Unsigned arithmetic wraps, and so does the conversion to a narrower type after it.
template <typename Operation>
void ExpectWrapped(const Evaluation& evaluation, Operation operation) {
  ExpectEachExactly<int64_t>(evaluation, [&](uint64_t x, uint64_t y) -> int64_t {
    return static_cast<int64_t>(operation(x, y));
  });
}

template <typename Operation>
void ExpectReal(const Evaluation& evaluation, Operation operation, double roundings) {
  ExpectEach(evaluation, [=](const ErrorModel& model, double x, double y) -> Inexact {
    const double value = operation(x, y);
    return {value, roundings * model.unit * std::abs(value)};
  });
}

// `formula(model, x, y, result)` sets the result and returns its bound.
template <typename ComplexFormula>
void ExpectComplex(const Evaluation& evaluation, ComplexFormula formula) {
  ExpectElementwise(evaluation,
                    [&](const ErrorModel& model, Operands in, int64_t count, BlockResults out) {
                      const auto* x = reinterpret_cast<const Complex*>(in[0]);
                      const auto* y = reinterpret_cast<const Complex*>(in[1]);
                      auto* values = reinterpret_cast<Complex*>(out.values);
                      for (int64_t i = 0; i < count; ++i)
                        out.bounds[i] = formula(model, x[i], y[i], values[i]);
                    });
}

// Lies between the modulus and 1.42 times it, and needs no square, which could overflow.
double Size(Complex z) { return std::abs(z.real()) + std::abs(z.imag()); }

template <typename Operation>
void AddOrSubReference(const Evaluation& evaluation) {
  if (IsInteger(evaluation.call.dtype)) return ExpectWrapped(evaluation, Operation());
  if (IsFloat(evaluation.call.dtype)) return ExpectReal(evaluation, Operation(), 1);
  ExpectComplex(evaluation, [](const ErrorModel& model, Complex x, Complex y, Complex& result) {
    result = Operation()(x, y);
    const auto error = [&](double part) {
      return std::isfinite(part) ? model.unit * std::abs(part) + model.tiny : 0;
    };
    return error(result.real()) + error(result.imag());
  });
}

void MulReference(const Evaluation& evaluation) {
  if (IsInteger(evaluation.call.dtype)) return ExpectWrapped(evaluation, std::multiplies());
  if (IsFloat(evaluation.call.dtype)) return ExpectReal(evaluation, std::multiplies(), 1);
  ExpectComplex(evaluation, [](const ErrorModel& model, Complex x, Complex y, Complex& result) {
    result = x * y;
    if (!(Size(x) * Size(y) < model.huge)) return kAnything;
    return 3 * model.unit * Size(result) + 4 * model.tiny;
  });
}

void DivReference(const Evaluation& evaluation) {
  if (IsFloat(evaluation.call.dtype)) return ExpectReal(evaluation, std::divides(), 5);
  ExpectComplex(evaluation, [](const ErrorModel& model, Complex x, Complex y, Complex& result) {
    result = x / y;
    // Smith's method needs only that the operands, and the reciprocal of y, are well within range.
    const bool fits = Size(y) * model.unit > model.tiny && Size(y) * model.tiny < 0.25 &&
                      Size(x) < model.huge / 4 && Size(result) < model.huge / 2;
    if (!fits) return kAnything;

    return 10 * model.unit * Size(result) + 4 * model.tiny * (1 + 1 / Size(y));
  });
}

void MaximumReference(const Evaluation& evaluation) {
  if (IsInteger(evaluation.call.dtype)) {
    return ExpectEachExactly<int64_t>(evaluation, [](auto x, auto y) { return std::max(x, y); });
  }
  ExpectEachExactly<double>(evaluation,
                            [](double x, double y) { return x > y || std::isnan(x) ? x : y; });
}

// The gradient for one factor: `grad_out` times the other, summed where this one was broadcast.
void ExpectFactorGradient(const Evaluation& evaluation, int factor) {
  const ErrorModel model(evaluation);
  const Shape& shape = evaluation.call.inputs[2].shape;
  const Shape own = *Broadcast(evaluation.call.inputs[factor].shape, Shape(shape.size(), 1));
  Ints summed = AxisRange(0, std::ssize(shape));
  std::erase_if(summed, [&](int64_t axis) { return own[axis] == shape[axis]; });
  const Input& other = evaluation.inputs[1 - factor];
  const Axes other_axes = AxesOf(other.type().shape, shape);
  const Rows others(other, Unpicked(other_axes, summed), Picked(other_axes, summed));
  const Rows grads = Rows::Along(evaluation.inputs[2], summed);
  evaluation.expect.Independent(factor, grads.count());

  ForEachBand(grads, [&](const Band& band) {
    BandReader<double> grad_reader(grads, band);
    BandReader<double> other_reader(others, band);
    Buffer<Total> totals(band.rows);
    band.ForEachRow([&](const Tile& tile, int64_t row) {
      const std::span<const double> grad = grad_reader.Row(tile, row);
      const std::span<const double> y = other_reader.Row(tile, row);
      for (int64_t i = 0; i < tile.columns; ++i) {
        totals[row].Add(model.Multiply(model.Load(grad[i]), model.Load(y[i])));
      }
    });
    ExpectInexact(evaluation.expect, factor, {band.first_row, band.rows},
                  [&](int64_t row) { return totals[row].Sum(model); });
  });
}

Variants BroadcastSweep(DType dtype, const std::vector<Values>& hard) {
  Variants variants = ElementwiseSweep(dtype, Plain(dtype), hard);
  for (Variant& variant : variants) variant.inputs.push_back(variant.inputs[0]);
  for (const auto& [x, y] : BroadcastShapes()) {
    variants.push_back(TwoInputs(dtype, x, y, Plain(dtype)));
  }
  // A broadcast operand often takes a path of its own, and a scalar another.
  for (const Values& values : hard) {
    variants.push_back(TwoInputs(dtype, {24, 33}, {24, 1}, values));
    variants.push_back(TwoInputs(dtype, {33}, {24, 33}, values));
    variants.push_back(TwoInputs(dtype, {67}, {}, values));
    variants.push_back(TwoInputs(dtype, {}, {67}, values));
  }
  return variants;
}

Variants ArithmeticSweep(DType dtype, const Attrs& /*given*/) {
  if (IsComplex(dtype)) {
    return BroadcastSweep(dtype, {SmallIntegers(dtype), Spread("wide", dtype, 1e-7, 1e7)});
  }
  std::vector<Values> hard = {SmallIntegers(dtype), Negative(dtype)};
  if (IsInteger(dtype)) hard.push_back(NearLimit(dtype));
  if (IsFloat(dtype)) {
    Append(hard, {LargeMean(dtype), Spread("wide", dtype, 1e-3, 1e3)});
    Append(hard, BitPatterns(dtype));
  }
  return BroadcastSweep(dtype, hard);
}

Variants DivSweep(DType dtype, const Attrs& given) {
  Variants variants = ArithmeticSweep(dtype, given);
  // Small integers include zero, and complex division by it differs between libraries.
  if (IsComplex(dtype)) {
    std::erase_if(variants, [&](const Variant& v) { return v.name == SmallIntegers(dtype).name; });
    // The squares of these overflow or vanish.
    const double root = std::sqrt(FormatOf(dtype).greatest);
    for (const Values& values : {Spread("huge", dtype, root, 1e6 * root),
                                 Spread("tiny", dtype, 1e-8 / root, 1e-2 / root)}) {
      for (const Shape& shape : {Shape{7}, {4, 64}})
        variants.push_back(TwoInputs(dtype, shape, shape, values));
    }
  }
  return variants;
}

Variants MulGradSweep(DType dtype, const Attrs& /*given*/) {
  Variants variants = BroadcastSweep(dtype, {Spread("wide", dtype, 1e-3, 1e3), NanAnywhere()});
  for (const Values& values : {Positive(), SmallIntegers(dtype)}) {
    variants.push_back(TwoInputs(dtype, {4099, 3}, {3}, values));
    variants.push_back(TwoInputs(dtype, {3, 1}, {3, 4099}, values));
  }
  variants.push_back(TwoInputs(dtype, {}, {kPast16Bits}, SmallIntegers(dtype)));
  return variants;
}

constexpr int kWaysToBroadcast = 5;

// Of the same shape, a row, a column or a scalar; or a row that comes first.
void AddBroadcastOperand(Variant& variant, int64_t way) {
  Variant::Tensor other = variant.inputs[0];
  Shape& shape = other.type.shape;
  if (way == 1 || way == 4) shape = {shape.back()};
  if (way == 2) shape.back() = 1;
  if (way == 3) shape.clear();
  variant.inputs.insert(way == 4 ? variant.inputs.begin() : variant.inputs.end(), std::move(other));
}

Variants BroadcastLarge(DType dtype, const Attrs& /*given*/) {
  const Shape large = {kLargeRows, kLargeColumns};
  if (dtype == DType::kInt8) return {TwoInputs(dtype, large, large, Plain(dtype))};
  if (dtype == DType::kFloat16) return {TwoInputs(dtype, {kLargeRows, 1}, {kLargeColumns}, {})};
  return {};
}

Operator Broadcasting(std::string name, std::string_view formula,
                      void (*reference)(const Evaluation&), std::string bound) {
  Operator op = {.name = std::move(name),
                 .summary = fmt::format("{}, with broadcasting.", formula),
                 .inputs = {{"x"}, {"y"}},
                 .outputs = {"out"},
                 .dtypes = DTypesWhere({IsInteger, IsInexact}),
                 .bound = std::move(bound),
                 .infer = InferBroadcast,
                 .reference = reference,
                 .sweep = ArithmeticSweep,
                 .large = BroadcastLarge,
                 .flops = FlopsPerElement(1)};
  SetRowSpace(op, {RowFamily::kNone, kWaysToBroadcast, AddBroadcastOperand});
  return op;
}

constexpr char kOneRounding[] =
    "Integers are exact, and wrap. Floats: `u·|out|`, for a 16-bit result that is rounded to "
    "float32 first.";

}  // namespace

Operator AddOp() {
  return Broadcasting("add", "`x + y`", AddOrSubReference<std::plus<>>, kOneRounding);
}

Operator SubOp() {
  return Broadcasting("sub", "`x - y`", AddOrSubReference<std::minus<>>, kOneRounding);
}

Operator MulOp() {
  Operator op = Broadcasting(
      "mul", "`x * y`", MulReference,
      fmt::format("{} Complex: `3u·(|re| + |im|)`, since a part may cancel; unspecified if an "
                  "input is not finite or the product overflows.",
                  kOneRounding));
  op.gradient = "mul_grad";
  return op;
}

Operator DivOp() {
  Operator op = Broadcasting(
      "div", "`x / y`", DivReference,
      "`5u·|out|`, which admits a reciprocal and a product, or a GPU's two-ulp division. Complex: "
      "`10u·(|re| + |im|)`, which needs a scaled method such as Smith's where `|y|²` leaves the "
      "range. Unspecified at the very ends of the range.");
  op.dtypes = DTypesWhere({IsInexact});
  op.sweep = DivSweep;
  return op;
}

Operator MaximumOp() {
  Operator op =
      Broadcasting("maximum", "The greater of `x` and `y`, or NaN", MaximumReference, "Exact.");
  op.dtypes = DTypesWhere({IsInteger, IsFloat});
  return op;
}

Operator MulGradOp() {
  Operator op = GradientOf(MulOp(), MulGradSweep);
  op.bound =
      "The bound of `sum` over the axes along which the input was broadcast, plus `u` times each "
      "product.";
  op.has_long_sums = true;
  op.reference = [](const Evaluation& evaluation) {
    ExpectFactorGradient(evaluation, 0);
    ExpectFactorGradient(evaluation, 1);
  };
  return op;
}

}  // namespace assay::ops
