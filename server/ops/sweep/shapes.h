// The hard shapes that sweeps share.
#ifndef ASSAY_SERVER_OPS_SWEEP_SHAPES_H_
#define ASSAY_SERVER_OPS_SWEEP_SHAPES_H_

#include <array>
#include <utility>
#include <vector>

#include "tensor/shape.h"

namespace assay::ops {

// Lengths around the widths of vectors, warps and blocks, and rows longer than one block or its
// shared memory can hold.
inline constexpr auto kEdgeLengths =
    std::to_array<int64_t>({1,  2,  3,  4,   5,   7,   8,   9,   15,  16,  17,   31,   32,   33,
                            63, 64, 65, 127, 128, 129, 255, 256, 257, 513, 1024, 1025, 2050, 4099});

// A length too great for a 16-bit counter, and for the y and z dimensions of a CUDA grid. The
// margin is wide enough that random positions fall on both sides of that limit.
inline constexpr int64_t kPast16Bits = 66'601;

// More elements than a grid has threads, if it is capped at 4,096 blocks of 1,024.
inline constexpr int64_t kPastCappedGrid = 4'200'451;

// A matrix of just over 2^31 elements, in which element 2^31 falls in the middle of a row.
inline constexpr int64_t kLargeRows = 526'337;
inline constexpr int64_t kLargeColumns = 4'099;

// For an operator that treats all elements alike.
std::vector<Shape> ElementwiseShapes(DType dtype);

// Every way in which two shapes broadcast.
std::vector<std::pair<Shape, Shape>> BroadcastShapes();

struct ShapeAndAxis {
  Shape shape;
  int64_t axis;
};
// For an operator that works along one axis. Each of these lines is shorter than 2^15.
std::vector<ShapeAndAxis> AxisShapes();
// Lines past 2^16, along the last axis and the first.
std::vector<ShapeAndAxis> LongAxisShapes();

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_SWEEP_SHAPES_H_
