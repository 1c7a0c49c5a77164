#include "server/kernel_tests/stage/placement.h"

#include <algorithm>

namespace assay::kernel_tests {
namespace {

// Every `step`th element along the last axis, and one element of padding after each row and
// plane.
Shape PaddedStrides(const Shape& shape, int64_t step) {
  Shape strides(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = step;
    if (shape[axis] > 1) step = step * shape[axis] + 1;
  }
  return strides;
}

Shape ColumnMajorStrides(Shape shape) {
  std::ranges::reverse(shape);
  Shape strides = ContiguousStrides(shape);
  std::ranges::reverse(strides);
  return strides;
}

}  // namespace

Placement ChooseStrides(const TensorType& type, Arrangement arrangement,
                        std::optional<int> repeated_axis) {
  Placement placement{type, {}};
  if (repeated_axis) {
    Shape stored = type.shape;
    stored[*repeated_axis] = 1;
    placement.strides = ContiguousStrides(stored);
    placement.strides[*repeated_axis] = 0;
  } else if (arrangement.layout == v1::LAYOUT_TRANSPOSED) {
    placement.strides = ColumnMajorStrides(type.shape);
  } else if (arrangement.layout == v1::LAYOUT_STRIDED) {
    // Many kernels take a row pitch but no step within a row, so graph mode has the pitch alone.
    placement.strides = PaddedStrides(type.shape, arrangement.graph && type.rank() > 1 ? 1 : 2);
  } else {
    placement.strides = ContiguousStrides(type.shape);
  }
  if (type.elements() == 0) return placement;
  int64_t last = 0;
  for (int axis = 0; axis < type.rank(); ++axis) {
    last += (type.shape[axis] - 1) * placement.strides[axis];
  }
  placement.span_bytes = (last + 1) * SizeOf(type.dtype);
  return placement;
}

void Place(Placement& placement, Arena::Slot slot, Arrangement arrangement, Margin margin) {
  const int64_t element = SizeOf(placement.type.dtype);
  const bool misaligned = arrangement.layout == v1::LAYOUT_OFFSET;
  const int64_t on_guard = slot.end() - placement.span_bytes;
  int64_t offset = 0;
  if (margin != Margin::kGuard) {
    offset = slot.offset + kBandBytes + (misaligned ? element : 0);
  } else if (misaligned) {
    // An odd count is misaligned when it ends on the guard page. An even one cannot be both, so it
    // is misaligned in eager mode, and ends on the page in graph mode.
    const bool stays = on_guard / element % 2 == 1 || (arrangement.graph && on_guard % 64 != 0);
    offset = stays ? on_guard : on_guard - element;
  } else {
    // Graph mode starts on the page before the slot, to catch reads before the first element.
    const int64_t alignment = arrangement.cuda ? 256 : 64;
    offset = arrangement.graph ? slot.offset : on_guard / alignment * alignment;
  }
  placement.offset = offset;
  placement.buffer_begin = offset;
  placement.buffer_end = placement.end();
  if (margin == Margin::kNone) return;
  placement.buffer_begin = std::max(slot.offset, offset / 256 * 256 - kBandBytes);
  placement.buffer_end = std::min(slot.end(), placement.end() + kBandBytes);
}

double MostStridedBytes(const TensorType& type) {
  return ChooseStrides(type, {v1::LAYOUT_STRIDED, false, false}).span_bytes;
}

}  // namespace assay::kernel_tests
