#include "server/ops/sweep/variants.h"

#include <fmt/ranges.h>

namespace assay::ops {
namespace {

std::string ShapeName(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

}  // namespace

Variant OneInput(DType dtype, Shape shape, const Values& values, Attrs attrs) {
  return {values.name, std::move(attrs), {{{dtype, std::move(shape)}, values.fill}}};
}

Variant TwoInputs(DType dtype, Shape first, Shape second, const Values& values) {
  Variant variant = OneInput(dtype, std::move(first), values);
  variant.inputs.push_back({{dtype, std::move(second)}, values.fill});
  return variant;
}

int64_t AxisOr(const Attrs& given, int64_t own) {
  const auto found = given.find("axis");
  return found == given.end() ? own : std::get<int64_t>(found->second);
}

int64_t PositionOf(int64_t axis, const Shape& shape) {
  const int64_t position = axis < 0 ? axis + std::ssize(shape) : axis;
  return position >= 0 && position < std::ssize(shape) ? position : 0;
}

Variants ElementwiseSweep(DType dtype, const Values& plain, const std::vector<Values>& hard) {
  Variants variants;
  for (const Shape& shape : ElementwiseShapes(dtype)) {
    variants.push_back(OneInput(dtype, shape, plain));
  }
  for (const Values& values : hard) {
    // Some kernels take their vector path only if there is no tail at all.
    for (const Shape& shape : {Shape{7}, {63}, {4, 64}, {9, 229}}) {
      variants.push_back(OneInput(dtype, shape, values));
    }
  }
  return variants;
}

Variants AxisSweep(DType dtype, const std::vector<Values>& hard,
                   const std::vector<Values>& for_long) {
  Variants variants;
  const auto add = [&](const std::vector<ShapeAndAxis>& shapes, const Values& values) {
    for (const auto& [shape, axis] : shapes) {
      variants.push_back(OneInput(dtype, shape, values, {{"axis", axis}}));
    }
  };
  add(AxisShapes(), Plain(dtype));
  // Rows of whole vectors, and rows too long for a block to hold, often have code of their own.
  for (const Values& values : hard) {
    add({{{24, 5}, -1}, {{16, 67}, -1}, {{4, 1031}, -1}, {{37, 12}, 0}}, values);
    add({{{6, 128}, -1}, {{2, 4224}, -1}}, values);
  }
  // Each kind of value gets only one of the long shapes, because those cost as much as all the
  // other shapes together.
  const std::vector<ShapeAndAxis> long_shapes = LongAxisShapes();
  for (const Values& values : for_long) {
    const bool follows_rows = !values.fill.sprinkle.values.empty();
    add({long_shapes[follows_rows ? 0 : 1]}, values);
    add({follows_rows ? ShapeAndAxis{{3, 4099}, -1} : ShapeAndAxis{{2, 9001}, -1}}, values);
  }
  return variants;
}

Variants WithSomeKeepdims(Variants variants) {
  for (size_t i = 1; i < variants.size(); i += 3) variants[i].attrs["keepdims"] = int64_t{1};
  return variants;
}

Variants ReductionSweep(DType dtype, Variants axis_sweep, const Values& for_long) {
  Variants variants = std::move(axis_sweep);
  for (Variant& variant : variants) {
    variant.attrs["axes"] = Ints{std::get<int64_t>(variant.attrs.extract("axis").mapped())};
  }
  for (const Shape& shape : {Shape{}, {0}, {33}, {2, 0, 3}, {3, 4, 5}}) {
    variants.push_back(OneInput(dtype, shape, Plain(dtype)));
  }
  const auto add = [&](const Shape& shape, const Ints& axes, const Values& values) {
    variants.push_back(OneInput(dtype, shape, values, {{"axes", axes}}));
  };
  for (const Ints& axes : {Ints{}, {0, 1}, {0, 2}, {-1, 0}, {1, 2}, {1, 3}, {2, 3}, {3, 0, 1}}) {
    add({3, 4, 4, 5}, axes, Plain(dtype));
  }
  add({2, 0, 3}, {0, 2}, Plain(dtype));
  add({2, 3, 2, 1, 2, 3, 2, 2}, {1, 3, 4, 7}, Plain(dtype));
  add({33, 3, 65}, {0, 2}, for_long);
  variants.push_back(OneInput(dtype, {259, 257}, for_long));
  return WithSomeKeepdims(std::move(variants));
}

std::vector<Values> PlainAnd(std::vector<Values> hard, Values plain) {
  hard.insert(hard.begin(), std::move(plain));
  return hard;
}

std::vector<Values> KindsOfValues(const Variants& variants) {
  std::vector<Values> kinds;
  for (const Variant& variant : variants) {
    if (variant.inputs.empty() || std::ranges::count(kinds, variant.name, &Values::name) > 0)
      continue;
    kinds.insert(variant.name.empty() ? kinds.begin() : kinds.end(),
                 {variant.name, variant.inputs[0].fill});
  }
  if (kinds.empty()) kinds.emplace_back();
  return kinds;
}

bool SuitsLarge(DType dtype) { return dtype == DType::kInt8 || dtype == DType::kFloat16; }

Variants LargeInput(DType dtype, const Attrs& attrs) {
  if (!SuitsLarge(dtype)) return {};
  return {OneInput(dtype, {kLargeRows, kLargeColumns}, Plain(dtype), attrs)};
}

std::string AttrName(std::string_view name, const Attr& attr) {
  if (const auto* integer = std::get_if<int64_t>(&attr)) return fmt::to_string(*integer);
  if (const auto* real = std::get_if<double>(&attr)) return fmt::to_string(*real);
  if (const auto* text = std::get_if<std::string>(&attr)) return *text;
  if (const auto* reals = std::get_if<Reals>(&attr)) return fmt::to_string(fmt::join(*reals, "_"));
  const Ints& list = std::get<Ints>(attr);
  if (name == "shape") return ShapeName(list);
  return list.empty() ? "none" : fmt::format("{}", fmt::join(list, "_"));
}

std::string FullName(const Variant& variant, const Attrs& given) {
  std::vector<std::string> shapes;
  shapes.reserve(variant.inputs.size());
  for (const Variant::Tensor& input : variant.inputs) shapes.push_back(ShapeName(input.type.shape));
  std::vector<std::string> parts;
  if (!shapes.empty()) parts.push_back(fmt::format("{}", fmt::join(shapes, "+")));
  for (const auto& [name, attr] : variant.attrs) {
    if (!given.contains(name)) parts.push_back(fmt::format("{}={}", name, AttrName(name, attr)));
  }
  if (!variant.name.empty()) parts.push_back(variant.name);
  return parts.empty() ? "given" : fmt::format("{}", fmt::join(parts, ","));
}

}  // namespace assay::ops
