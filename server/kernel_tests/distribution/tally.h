// One pass over the values of a random kernel, which keeps all that the tests need.
#ifndef ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_TALLY_H_
#define ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_TALLY_H_

#include <array>
#include <cstdint>
#include <optional>

#include "server/kernel_tests/distribution/bit_plane.h"
#include "server/kernel_tests/distribution/distribution.h"
#include "server/kernel_tests/distribution/placer.h"

namespace assay::kernel_tests {

// How many values have each cell as their `low`, `at` and `high`.
struct CellCounts {
  using Counts = std::array<int64_t, kCells + 1>;
  Counts low = {};
  Counts at = {};
  Counts high = {};

  // Counts value `i` of the block `times` times, and returns its flaw, if it has one.
  Flaw Add(const PlacedBlock& placed, int64_t i, int64_t times) {
    const int cell = placed.at[i];
    low[placed.low[i]] += times;
    at[cell] += times;
    high[placed.high[i]] += times;
    return cell == kCells ? placed.flaws[i] : Flaw::kNone;
  }

  void operator+=(const CellCounts& other) {
    for (int cell = 0; cell < kCells; ++cell) {
      low[cell] += other.low[cell];
      at[cell] += other.at[cell];
      high[cell] += other.high[cell];
    }
  }
};

struct FlawedValue {
  Flaw flaw;
  int64_t call;
  // Its place among the call's parts: a complex element has two.
  int64_t part;
  double value;
};

struct Tally {
  CellCounts cells;
  int64_t flawed = 0;
  std::optional<FlawedValue> first_flawed;

  // The planes hold the first `length` parts of each call, `stride` apart.
  int64_t calls = 0;
  int64_t length = 0;
  int64_t stride = 0;
  // Whether a value is above the median, and whether it is outside the quartiles.
  BitPlane side;
  BitPlane size;
  // Whether an element's mean, or its std, is above the average of its block. These cover one call,
  // and are empty if all elements share one distribution.
  BitPlane high_mean;
  BitPlane high_std;
};

Tally TakeTally(const Draws& draws);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_TALLY_H_
