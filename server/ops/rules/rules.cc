#include "server/ops/rules/rules.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace assay::ops {
namespace {

absl::Status MakeNonNegative(int64_t& axis, const TensorType& x) {
  if (axis < -x.rank() || axis >= x.rank()) {
    return ValueError("axis {} is out of range for x, which has shape {}", axis,
                      ShapeText(x.shape));
  }
  if (axis < 0) axis += x.rank();
  return absl::OkStatus();
}

}  // namespace

std::vector<DType> DTypesWhere(std::initializer_list<bool (*)(DType)> tests) {
  std::vector<DType> dtypes;
  for (const DType dtype : kAllDTypes) {
    if (IsFloat8(dtype)) continue;
    if (std::ranges::any_of(tests, [&](auto test) { return test(dtype); })) dtypes.push_back(dtype);
  }
  return dtypes;
}

absl::Status NormalizeAxis(Call& call) {
  return MakeNonNegative(std::get<int64_t>(call.attrs.find("axis")->second), call.inputs[0]);
}

absl::Status NormalizeAxisList(Call& call, std::string_view name) {
  Ints& list = std::get<Ints>(call.attrs.find(name)->second);
  Ints axes;
  for (int64_t axis : list) {
    ASSAY_RETURN_IF_ERROR(WithContext(MakeNonNegative(axis, call.inputs[0]), name));
    if (std::ranges::count(axes, axis) > 0) {
      return ValueError("{} is {}, which names axis {} of x twice", name, ShapeText(list), axis);
    }
    axes.push_back(axis);
  }
  list = std::move(axes);
  return absl::OkStatus();
}

absl::Status CheckShapeAttr(const Call& call) {
  const Ints& shape = AttrOf<Ints>(call, "shape");
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; })) {
    return ValueError("shape is {}, which has a negative extent", ShapeText(shape));
  }
  return absl::OkStatus();
}

Ints AxisRange(int64_t begin, int64_t end) {
  Ints axes(end - begin);
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

Shape Slice(const Shape& shape, int64_t begin, int64_t end) {
  return {shape.begin() + begin, shape.begin() + end};
}

int64_t Extent(const Shape& shape, int64_t begin, int64_t end) {
  return NumElements(std::span(shape).subspan(begin, end - begin));
}

Shape Joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::optional<Shape> Broadcast(const Shape& first, const Shape& second) {
  if (first.size() < second.size()) return Broadcast(second, first);
  Shape result = first;
  auto extent = result.end() - std::ssize(second);
  for (const int64_t other : second) {
    if (*extent == 1) *extent = other;
    if (other != 1 && other != *extent) return std::nullopt;
    ++extent;
  }
  return result;
}

absl::Status CheckAxes(const TensorType& input, std::string_view name, std::string_view axes) {
  if (input.rank() == std::ranges::count(axes, ',') + 1) return absl::OkStatus();
  return ValueError("{} has shape {}, but must be {}", name, ShapeText(input.shape), axes);
}

absl::StatusOr<DType> TargetDType(const Call& call, const std::vector<DType>& allowed) {
  const std::string& name = AttrOf<std::string>(call, "to");
  const std::optional<DType> to = DTypeNamed(name);
  if (!to) return ValueError("to is `{}`, which is not the name of a dtype", Printable(name));
  if (std::ranges::count(allowed, *to) > 0) return *to;
  std::vector<std::string_view> names;
  names.reserve(allowed.size());
  for (const DType dtype : allowed) names.push_back(Name(dtype));
  return TypeError("to is {}, but must be one of {}", name, fmt::join(names, ", "));
}

absl::Status CheckRealAttr(const Call& call, std::string_view name, double least, double greatest) {
  const double value = AttrOf<double>(call, name);
  if (std::isfinite(value) && value >= least && value <= greatest) return absl::OkStatus();
  if (std::isinf(least)) return ValueError("{} is {}, but must be finite", name, value);
  if (std::isinf(greatest)) {
    return ValueError("{} is {}, but must be finite and {} or more", name, value, least);
  }
  return ValueError("{} is {}, but must lie between {} and {}", name, value, least, greatest);
}

absl::Status InferSameType(Call& call) {
  call.outputs = {call.inputs[0]};
  return absl::OkStatus();
}

absl::Status InferAlongAxis(Call& call) {
  ASSAY_RETURN_IF_ERROR(NormalizeAxis(call));
  return InferSameType(call);
}

std::function<double(const Call&)> FlopsPerElement(double per_element) {
  return [per_element](const Call& call) {
    int64_t elements = 0;
    for (const TensorType& type : call.inputs) elements = std::max(elements, type.elements());
    for (const TensorType& type : call.outputs) elements = std::max(elements, type.elements());
    return per_element * elements;
  };
}

}  // namespace assay::ops
