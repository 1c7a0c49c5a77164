// Type and shape rules that operators share, and access to a resolved call's attributes.
#ifndef ASSAY_SERVER_OPS_RULES_RULES_H_
#define ASSAY_SERVER_OPS_RULES_RULES_H_

#include <cmath>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "server/ops/operator.h"

namespace assay::ops {

// The dtypes that pass any of the tests, in the API's order. Nothing computes in 8-bit floats, so
// they are left out.
std::vector<DType> DTypesWhere(std::initializer_list<bool (*)(DType)> tests);
inline std::vector<DType> AllDTypes() { return {kAllDTypes.begin(), kAllDTypes.end()}; }
inline std::vector<DType> FloatDTypes() { return DTypesWhere({IsFloat}); }
constexpr bool IsWideInteger(DType dtype) {
  return dtype == DType::kInt32 || dtype == DType::kInt64;
}

// For an attribute that is present and of that kind, as all are after `Resolve`.
template <typename T>
const T& AttrOf(const Call& call, std::string_view name) {
  return std::get<T>(call.attrs.find(name)->second);
}
// The one that a test gives, or else a variant's own.
template <typename T>
T GivenOr(const Attrs& given, std::string_view name, const T& own) {
  const auto found = given.find(name);
  return found == given.end() ? own : std::get<T>(found->second);
}
inline int64_t AxisOf(const Call& call) { return AttrOf<int64_t>(call, "axis"); }

// Each of these makes an attribute that names axes of `x`, the first input, non-negative.
absl::Status NormalizeAxis(Call& call);
// Refuses a repeated axis.
absl::Status NormalizeAxisList(Call& call, std::string_view name);

// Refuses a negative extent in the `shape` attribute.
absl::Status CheckShapeAttr(const Call& call);

// The integers in [begin, end).
Ints AxisRange(int64_t begin, int64_t end);

// The extents of the axes from `begin` up to `end`, and their product.
Shape Slice(const Shape& shape, int64_t begin, int64_t end);
int64_t Extent(const Shape& shape, int64_t begin, int64_t end);

Shape Joined(Shape first, const Shape& second);

// NumPy's rule. Nothing if the shapes do not broadcast.
std::optional<Shape> Broadcast(const Shape& first, const Shape& second);

// Refuses an input of another rank. `axes` names them, as in "[M,K]".
absl::Status CheckAxes(const TensorType& input, std::string_view name, std::string_view axes);
// The dtype that the attribute `to` names, which must be one of `allowed`.
absl::StatusOr<DType> TargetDType(const Call& call, const std::vector<DType>& allowed);
// Refuses an attribute that is not a finite number in [least, greatest].
absl::Status CheckRealAttr(const Call& call, std::string_view name, double least,
                           double greatest = INFINITY);

// The rule of an operator whose one output has its first input's type.
absl::Status InferSameType(Call& call);
// The same, for one that has an `axis`.
absl::Status InferAlongAxis(Call& call);

// `per_element` operations for each element of the largest tensor.
std::function<double(const Call&)> FlopsPerElement(double per_element);

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_RULES_RULES_H_
