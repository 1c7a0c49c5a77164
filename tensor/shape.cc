#include "tensor/shape.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace assay {

int64_t NumElements(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

Shape ContiguousStrides(std::span<const int64_t> shape) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

Shape Unravel(int64_t flat, std::span<const int64_t> shape) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = flat % shape[axis];
    flat /= shape[axis];
  }
  return index;
}

std::string ShapeText(std::span<const int64_t> shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

std::string TypeText(const TensorType& type) {
  return fmt::format("{} {}", Name(type.dtype), ShapeText(type.shape));
}

std::optional<int64_t> CheckedBytes(const TensorType& type) {
  constexpr int64_t kMostBytes = int64_t{1} << 56;
  int64_t bytes = SizeOf(type.dtype);
  for (const int64_t extent : type.shape) {
    if (extent < 0 || extent > kMostBytes / bytes) return std::nullopt;
    bytes *= std::max<int64_t>(extent, 1);
  }
  return type.bytes();
}

}  // namespace assay
