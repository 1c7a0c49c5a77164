// The hard shapes that sweeps share.
#ifndef ASSAY_SERVER_OPS_SWEEP_SHAPES_H_
#define ASSAY_SERVER_OPS_SWEEP_SHAPES_H_

#include <array>
#include <utility>
#include <vector>

#include "tensor/shape.h"

namespace assay::ops {

// Around the widths of vectors, warps and blocks, and past what one block or its shared memory
// holds of a row.
inline constexpr auto kEdgeLengths =
    std::to_array<int64_t>({1,  2,  3,  4,   5,   7,   8,   9,   15,  16,  17,   31,   32,   33,
                            63, 64, 65, 127, 128, 129, 255, 256, 257, 513, 1024, 1025, 2050, 4099});

// Past a 16-bit counter and the second and third dimensions of a CUDA grid, by enough that random
// positions fall on both sides.
inline constexpr int64_t kPast16Bits = 66'601;

// Past a grid that is capped at 4,096 blocks of 1,024 threads.
inline constexpr int64_t kPastCappedGrid = 4'200'451;

// A matrix just past 2^31 elements, whose rows straddle that line.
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
