#include "server/ops/sweep/shapes.h"

namespace assay::ops {

std::vector<Shape> ElementwiseShapes(DType dtype) {
  std::vector<Shape> shapes = {{},           {0},    {0, 3}, {3, 0}, {2, 0, 3}, {1, 1},
                               {1, 1, 1, 1}, {2, 2}, {1, 5}, {5, 1}, {3, 5}};
  for (const int64_t length : kEdgeLengths) shapes.push_back({length});
  shapes.insert(shapes.end(), {{8, 16},
                               {33, 65},
                               {2, 3, 4},
                               {3, 1, 5, 2},
                               {2, 3, 2, 3, 5},
                               {2, 3, 2, 1, 2, 3, 2, 2},
                               {3, 1025},
                               {kPast16Bits, 2}});
  // 263,171 elements are more than 1,024 blocks of 256 threads. Indexing does not depend on the
  // dtype, so only float32 runs that size.
  shapes.push_back({dtype == DType::kFloat32 ? 263'171 : kPast16Bits});
  // The largest shape runs only in the dtypes that GPU kernels are usually written for.
  if (IsFloat(dtype) && !IsFloat8(dtype) && SizeOf(dtype) <= 4) shapes.push_back({kPastCappedGrid});
  return shapes;
}

std::vector<std::pair<Shape, Shape>> BroadcastShapes() {
  const std::vector<std::pair<Shape, Shape>> one_way = {
      {{5}, {}},
      {{1}, {}},
      {{33}, {1}},
      {{3, 5}, {5}},
      {{3, 5}, {3, 1}},
      {{4, 16}, {1, 16}},
      // These have equal counts or extents, which a fast path may mistake for equal shapes.
      {{2, 1}, {1, 2}},
      {{4, 1}, {4}},
      {{1, 6}, {6}},
      {{4, 4}, {4, 1}},
      {{2, 1, 3}, {3, 2, 1, 1}},
      {{3, 4, 5}, {3, 1, 5}},
      {{3, 4, 5}, {4, 1}},
      {{2, 1, 3, 1, 2, 1, 3, 1}, {2, 1, 2, 1, 3, 1, 2}},
      {{0, 3}, {1, 3}},
      {{2, 1}, {0}},
      {{5, 1025}, {5, 1}},
  };
  std::vector<std::pair<Shape, Shape>> pairs;
  for (const auto& [first, second] : one_way) {
    pairs.emplace_back(first, second);
    pairs.emplace_back(second, first);
  }
  pairs.push_back({{kPast16Bits, 1}, {2}});
  return pairs;
}

std::vector<ShapeAndAxis> AxisShapes() {
  std::vector<ShapeAndAxis> shapes = {{{1}, 0},     {{5}, -1},      {{0}, 0},    {{0, 3}, 1},
                                      {{0, 3}, 0},  {{3, 0}, -1},   {{3, 0}, 0}, {{2, 0, 3}, 1},
                                      {{1, 1}, -1}, {{1, 1, 1}, 1}, {{2, 2}, 0}, {{1, 7}, 0}};
  for (const int64_t length : kEdgeLengths) shapes.push_back({{3, length}, -1});
  for (int64_t axis = 0; axis < 4; ++axis) shapes.push_back({{2, 3, 4, 5}, axis});
  shapes.insert(shapes.end(), {{{4, 4, 4}, -2},
                               {{4, 4, 4}, -3},
                               {{3, 1, 5}, 1},
                               {{33, 65}, 0},
                               {{130, 9}, -1},
                               {{2, 1025, 3}, 1},
                               {{2, 3, 1025}, 1},
                               {{2, 3, 2, 1, 2, 3, 2, 2}, 5},
                               {{2, 3, 2, 1, 2, 2, 2, 3}, 7},
                               {{2, 16'411}, -1},
                               {{kPast16Bits, 2}, -1},
                               {{2, kPast16Bits}, 0}});
  return shapes;
}

std::vector<ShapeAndAxis> LongAxisShapes() {
  return {{{2, kPast16Bits}, -1}, {{kPast16Bits, 2}, 0}};
}

}  // namespace assay::ops
