// uniform, uniform_ with its gradient, and normal.
#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "server/ops/list.h"
#include "server/ops/rules/check_each.h"
#include "server/ops/rules/gradient.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/row_space.h"
#include "server/ops/sweep/variants.h"
#include "server/ops/walk/rows.h"
#include "tensor/float_grid.h"

namespace assay::ops {
namespace {

absl::Status CheckUniformRange(const Call& call) {
  const double min = AttrOf<double>(call, "min");
  const double max = AttrOf<double>(call, "max");
  if (!std::isfinite(min) || !std::isfinite(max) || min >= max) {
    return ValueError("min is {} and max is {}, but they must be finite with min < max", min, max);
  }
  if (ValueOfOrdinal(call.dtype, OrdinalAtOrAbove(call.dtype, min)) >= max) {
    return ValueError("min is {} and max is {}, and no {} lies in that range", min, max,
                      Name(call.dtype));
  }
  return absl::OkStatus();
}

absl::Status InferUniform(Call& call) {
  if (!call.attrs.contains("shape")) return ValueError("uniform needs the attribute shape");
  ASSAY_RETURN_IF_ERROR(CheckShapeAttr(call));
  call.outputs = {{call.dtype, AttrOf<Ints>(call, "shape")}};
  return CheckUniformRange(call);
}

absl::Status InferUniformInPlace(Call& call) {
  call.outputs = call.inputs;
  return CheckUniformRange(call);
}

Law LawOfUniform(const Call& call) {
  return {UniformLaw{AttrOf<double>(call, "min"), AttrOf<double>(call, "max")},
          static_cast<uint64_t>(AttrOf<int64_t>(call, "seed"))};
}

// There are only a few of these, because a small output takes hundreds of calls to judge.
std::vector<Shape> SmallRandomShapes() {
  return {{}, {0}, {2, 0, 3}, {7}, {3, 11}, {2, 3, 1, 171}};
}

Variants UniformSweep(DType dtype, const Attrs& /*given*/) {
  Variants variants;
  for (const Shape& shape : SmallRandomShapes()) variants.push_back({"", {{"shape", shape}}});
  const auto add = [&](const Shape& shape, double min, double max) {
    variants.push_back({"", {{"shape", shape}, {"min", min}, {"max", max}}});
  };
  add({kPast16Bits, 3}, 0, 1);
  add({kPast16Bits}, -5, 10);
  add({4, 4099}, -3, -1);
  // The dtype cannot represent these ends exactly.
  add({128, 128}, 0.1, 0.7);
  // This range has so few values that rounding often reaches `max`.
  add({2, 3, 2, 1, 2, 3, 2, 257}, 1, 1 + std::max(0x1p-12, 64 * FormatOf(dtype).unit_roundoff));
  // The width of this range overflows float16.
  add({16'411}, -60'000, 60'000);
  variants.push_back({"", {{"shape", Shape{129, 255}}, {"seed", int64_t{7}}}});
  return variants;
}

// NaN shows an element that was left alone or whose old value was used.
Fill Spoiled() { return {Fill::Constant{std::complex<double>(kNan)}}; }

Variants UniformInPlaceSweep(DType dtype, const Attrs& given) {
  Variants variants = UniformSweep(dtype, given);
  for (Variant& variant : variants) {
    const Ints shape = std::get<Ints>(variant.attrs.extract("shape").mapped());
    variant.inputs = {{{dtype, shape}, Spoiled()}};
  }
  return variants;
}

void ZerosReference(const Evaluation& evaluation) {
  const int64_t total = evaluation.call.outputs[0].elements();
  const Buffer<int64_t> zeros(std::min(total, kBlock), 0);
  ParallelBlocks(total, kBlock, [&](int64_t begin, int64_t count) {
    evaluation.expect.Exact(0, {begin, count}, zeros.data());
  });
}

Variants UniformGradSweep(DType dtype, const Attrs& given) {
  Variants variants;
  for (const Variant& x : ElementwiseSweep(dtype, {}, {Specials(dtype)})) {
    variants.push_back({x.name, given, {x.inputs[0], x.inputs[0]}});
  }
  return variants;
}

absl::Status InferNormal(Call& call) {
  ASSAY_RETURN_IF_ERROR(CheckShapeAttr(call));
  const Shape& mean = call.inputs[0].shape;
  const Shape& std = call.inputs[1].shape;
  const Ints& wanted = AttrOf<Ints>(call, "shape");
  std::optional<Shape> shape = Broadcast(mean, std);
  if (shape) shape = Broadcast(*shape, wanted);
  if (!shape) {
    return ValueError("mean has shape {}, std has {} and shape is {}, which do not broadcast",
                      ShapeText(mean), ShapeText(std), ShapeText(wanted));
  }
  call.outputs = {{call.dtype, *shape}};
  return absl::OkStatus();
}

absl::Status CheckDeviations(const Call& /*call*/, std::span<const Input> inputs) {
  return CheckEach<double>(
      inputs[1], [](double std) { return std >= 0; },
      [](const std::string& element, double std) {
        return ValueError("std{} is {}, but must be 0 or more", element, std);
      });
}

Variants NormalSweep(DType dtype, const Attrs& /*given*/) {
  Variants variants;
  const auto add = [&](std::string name, const Shape& shape, const Shape& mean, const Shape& std,
                       const Fill& deviations) -> Variant& {
    return variants.emplace_back(
        std::move(name), Attrs{{"shape", shape}},
        std::vector<Variant::Tensor>{{{dtype, mean}, {Fill::Uniform{-4, 4}}},
                                     {{RealOf(dtype), std}, deviations}});
  };
  // The stds are far from 1, because near 1 a kernel could use the variance instead and still pass.
  const Fill wide = {Fill::Uniform{2, 5}};
  const Fill varied = {Fill::Uniform{0.25, 4}};
  for (const Shape& shape : SmallRandomShapes()) add("", shape, {}, {}, wide);
  add("standard", {kPast16Bits, 3}, {}, {}, {Fill::Constant{int64_t{1}}}).inputs[0].fill = {
      Fill::Constant{int64_t{0}}};
  add("", {}, {kPast16Bits}, {kPast16Bits}, varied);
  add("", {}, {65, 129}, {}, wide);
  add("", {}, {}, {65, 129}, varied);
  add("", {}, {96, 1}, {1, 96}, varied);
  add("", {3, 1, 1}, {67}, {33, 1}, varied);
  add("", {}, {2, 1, 3, 1, 2, 1, 3, 1}, {2, 1, 2, 1, 3, 1, 33}, varied);
  add("zero_std", {}, {1025}, {}, {Fill::Constant{int64_t{0}}});
  add("some_zero_std", {}, {4099}, {4099}, {varied.kind, 0, {{0}, {}, 0.25}});
  add("other_std_dtype", {}, {4099}, {4099}, varied).inputs[1].type.dtype =
      RealOf(dtype) == DType::kFloat32 ? DType::kFloat16 : DType::kFloat32;
  return variants;
}

// A case launches its kernel several times and takes much judging, so there are few.
// `make` completes a call for the output's shape.
void SetRandomSpace(Operator& op, Variant (*make)(DType, const Shape&)) {
  op.dims = RowDims(RowFamily::kNone);
  op.space = [make](DType dtype, const Attrs& /*given*/, const Variants& /*written*/) {
    return Space{
        .grids = {{{{"M", {{3, 8}}}, {"N", {{1024}, {4096, 14336}}}}},
                  {{{"M", {{257}}}, {"N", {{4096}}}}}},
        .cost = [](const Point& point) { return Cost{1.0 * point["M"] * point["N"]}; },
        .make = [=](const Point& point) { return make(dtype, {point["M"], point["N"]}); },
        .shaped = [=](const std::vector<Shape>& shapes) { return make(dtype, shapes[0]); }};
  };
}

constexpr char kJudgedByDistribution[] = "None: the `distribution` check judges it.";

}  // namespace

Operator UniformOp() {
  Operator op = {
      .name = "uniform",
      .summary =
          "Independent draws from [`min`, `max`). With a `seed` other than 0, every call gives "
          "the same values.",
      .outputs = {"out"},
      .attrs = {{"shape", AttrSpec::kInts},
                {"min", AttrSpec::kReal, -1.0},
                {"max", AttrSpec::kReal, 1.0},
                {"seed", AttrSpec::kInt, int64_t{0}}},
      .dtypes = FloatDTypes(),
      .bound = kJudgedByDistribution,
      .infer = InferUniform,
      .law = LawOfUniform,
      .sweep = UniformSweep};
  SetRandomSpace(op, [](DType, const Shape& shape) { return Variant{"", {{"shape", shape}}}; });
  return op;
}

Operator UniformInPlaceOp() {
  Operator op = UniformOp();
  op.name = "uniform_";
  op.summary = "As `uniform`, in place: the output has the memory and strides of `x`.";
  op.inputs = {{"x"}};
  op.outputs = {"x"};
  op.attrs.erase(op.attrs.begin());
  op.in_place = true;
  op.gradient = "uniform_grad";
  op.infer = InferUniformInPlace;
  op.sweep = UniformInPlaceSweep;
  SetRandomSpace(
      op, [](DType dtype, const Shape& shape) { return OneInput(dtype, shape, {"", Spoiled()}); });
  op.bytes_moved = [](const Call& call) { return 1.0 * call.outputs[0].bytes(); };
  return op;
}

Operator UniformGradOp() {
  Operator op = GradientOf(UniformInPlaceOp());
  op.summary = "The gradient of `uniform_`: all zeros.";
  op.bound = "Exact.";
  op.reference = ZerosReference;
  op.sweep = UniformGradSweep;
  op.bytes_moved = UniformInPlaceOp().bytes_moved;
  return op;
}

Operator NormalOp() {
  Operator op = {
      .name = "normal",
      .summary =
          "Independent normal draws; `mean`, `std` and `shape` broadcast together. A complex "
          "draw has half the variance in each part.",
      .inputs = {{"mean"}, {"std", InputSpec::kRealOfCase}},
      .outputs = {"out"},
      .attrs = {{"shape", AttrSpec::kInts, Ints{}}},
      .dtypes = DTypesWhere({IsInexact}),
      .bound = kJudgedByDistribution,
      .infer = InferNormal,
      .check_values = CheckDeviations,
      .law = [](const Call&) { return Law{NormalLaw{}}; },
      .sweep = NormalSweep};
  SetRandomSpace(op, [](DType dtype, const Shape& shape) {
    return Variant{
        "",
        {},
        {{{dtype, shape}, {Fill::Uniform{-4, 4}}}, {{RealOf(dtype), {}}, {Fill::Uniform{2, 5}}}}};
  });
  return op;
}

}  // namespace assay::ops
