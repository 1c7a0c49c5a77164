#include "server/kernel_tests/generate/distinct.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "server/kernel_tests/generate/keyed.h"
#include "tensor/float_grid.h"

namespace assay::kernel_tests {

int64_t LongestDistinctRow(DType dtype) {
  if (SizeOf(RealOf(dtype)) == 8) return std::numeric_limits<int64_t>::max();
  if (IsInexact(dtype)) return 2 * OrdinalAtOrBelow(dtype, FormatOf(dtype).greatest) + 1;
  return LimitsOf(dtype).greatest - LimitsOf(dtype).least + 1;
}

Shuffle::Shuffle(uint64_t key, int64_t length)
    : key_(key), length_(length), bits_(std::bit_width(length_ - 1)) {}

int64_t Shuffle::operator[](int64_t position) const {
  const uint64_t mask = (uint64_t{1} << bits_) - 1;
  uint64_t value = position;
  // The rounds permute the numbers of `bits_` bits, so repeating them must reach one below
  // `length_`.
  do {
    for (int round = 0; round < 3; ++round) {
      value = (value + std::rotr(key_, 17 * round)) * 0x9e3779b97f4a7c15 & mask;
      value ^= value >> (bits_ / 2 + 1);
    }
  } while (value >= length_);
  // Rotating by a random amount makes every entry equally likely at every position.
  value += ScaleBelow(key_, length_);
  return static_cast<int64_t>(value < length_ ? value : value - length_);
}

int64_t DistinctInteger(DType dtype, int64_t length, int64_t rank) {
  return rank + std::max(-(length / 2), LimitsOf(dtype).least);
}

double DistinctReal(DType dtype, int64_t length, int64_t rank, uint64_t jitter) {
  const FloatFormat& format = FormatOf(dtype);
  const double step = 4 * format.unit_roundoff;
  const auto points = static_cast<int64_t>(8 / step);
  if (length <= points) {
    const int64_t slot = points / length;
    const int64_t point = rank * slot + static_cast<int64_t>(ScaleBelow(jitter, slot));
    const int64_t middle = slot * length / 2;
    return static_cast<double>(point - middle) * step;
  }
  // The row is too long for even spacing. It gets zero, and consecutive floats of either sign with
  // magnitudes around 1.
  const int64_t side = length / 2;
  const int64_t last = OrdinalAtOrBelow(dtype, format.greatest);
  const int64_t skipped =
      std::max<int64_t>(0, std::min(OrdinalAtOrBelow(dtype, 1) - side / 2, last - side));
  if (rank == side) return 0;
  return ValueOfOrdinal(dtype, rank - side + (rank < side ? -skipped : skipped));
}

}  // namespace assay::kernel_tests
