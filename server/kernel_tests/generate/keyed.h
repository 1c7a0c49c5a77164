// Choices that depend on a key and one number, for decisions made once a row or more rarely.
#ifndef ASSAY_SERVER_KERNEL_TESTS_GENERATE_KEYED_H_
#define ASSAY_SERVER_KERNEL_TESTS_GENERATE_KEYED_H_

#include <algorithm>
#include <cstdint>

namespace assay::kernel_tests {

// SplitMix64's output at `position`.
inline uint64_t KeyedBits(uint64_t key, uint64_t position) {
  uint64_t bits = key + (position + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// Scales random bits into [0, limit).
inline uint64_t ScaleBelow(uint64_t bits, uint64_t limit) {
  return static_cast<uint64_t>(static_cast<__uint128_t>(bits) * limit >> 64);
}

// Calls `visit(row, first column, end column)` for each row that [begin, begin + count) touches.
template <typename Visitor>
void ForEachRowPiece(int64_t begin, int64_t count, int64_t row_length, Visitor visit) {
  for (int64_t row = begin / row_length, column = begin % row_length; count > 0; ++row) {
    const int64_t length = std::min(count, row_length - column);
    visit(row, column, column + length);
    count -= length;
    column = 0;
  }
}

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_GENERATE_KEYED_H_
