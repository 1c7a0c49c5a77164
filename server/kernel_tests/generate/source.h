// The values of a fill's kind, before its ramp and its sprinkle.
#ifndef ASSAY_SERVER_KERNEL_TESTS_GENERATE_SOURCE_H_
#define ASSAY_SERVER_KERNEL_TESTS_GENERATE_SOURCE_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <variant>

#include "server/kernel_tests/generate/draws.h"
#include "server/ops/fill.h"
#include "tensor/shape.h"

namespace assay::kernel_tests {

// Each use of a tensor's key gets an independent random stream.
enum KeyUse : uint32_t {
  kCoarseWords,
  kFineWords,
  kRowKeys,
  kElementKeys,
  kSprinkleWords,
  kSprinkleRows,
  kSprinkleChoices
};

inline constexpr int64_t kChunkParts = 1024;

template <typename T>
using ChunkBuffer = std::array<T, kChunkParts>;

// Some consecutive parts of a tensor: a complex element has two. The chunk's buffer starts at the
// part `origin`, a multiple of kWordGroup, and only [first, end) of the buffer is wanted.
struct Chunk {
  int64_t origin;
  int64_t first;
  int64_t end;

  int64_t count() const { return end - first; }
  // The end of the last group of words.
  int64_t padded() const { return (end + kWordGroup - 1) / kWordGroup * kWordGroup; }
};

template <typename Visitor>
void ForEachChunk(int64_t begin, int64_t count, Visitor visit) {
  const int64_t end = begin + count;
  for (int64_t origin = begin - begin % kWordGroup; origin < end; origin += kChunkParts) {
    visit(Chunk{origin, std::max<int64_t>(0, begin - origin), std::min(kChunkParts, end - origin)});
  }
}

template <typename T>
using Source = std::function<void(const Chunk& chunk, T* buffer)>;
// Returns a `Source<float>` only for float32 parts. A source of integers stays within the dtype's
// limits, if it has any.
using AnySource = std::variant<Source<double>, Source<float>, Source<int64_t>>;

AnySource MakeSource(const ops::Fill& fill, const TensorType& type, uint64_t key);

// The length of the last axis, or 1 if that is missing or empty.
int64_t RowLength(const TensorType& type);

// The values of an integer dtype or bool in [low, high). If there are none, `last` is below `low`.
ops::Fill::Integers IntegersWithin(DType dtype, const ops::Fill::Uniform& range);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_GENERATE_SOURCE_H_
