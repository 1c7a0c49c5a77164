// Shapes, strides and tensor types.
#ifndef ASSAY_TENSOR_SHAPE_H_
#define ASSAY_TENSOR_SHAPE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tensor/dtype.h"

namespace assay {

inline constexpr int kMaxRank = 8;

using Shape = std::vector<int64_t>;

// For a shape that `CheckedBytes` accepts.
int64_t NumElements(std::span<const int64_t> shape);

// Row-major, in elements.
Shape ContiguousStrides(std::span<const int64_t> shape);

// The coordinates of the element that comes `flat`th in row-major order.
Shape Unravel(int64_t flat, std::span<const int64_t> shape);

// Such as "[2, 3]", or "[]" for 0-D.
std::string ShapeText(std::span<const int64_t> shape);

struct TensorType {
  DType dtype;
  Shape shape;

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t elements() const { return NumElements(shape); }
  int64_t bytes() const { return elements() * SizeOf(dtype); }
  bool operator==(const TensorType&) const = default;
};

// Such as "float32 [2, 3]".
std::string TypeText(const TensorType& type);

// Nothing if an extent is negative, or if the extents other than 0 multiply past 2^56 bytes. That
// leaves room to add sizes up and to compute strides without overflow.
std::optional<int64_t> CheckedBytes(const TensorType& type);

}  // namespace assay

#endif  // ASSAY_TENSOR_SHAPE_H_
