// Rows with no ties.
#ifndef ASSAY_SERVER_KERNEL_TESTS_GENERATE_DISTINCT_H_
#define ASSAY_SERVER_KERNEL_TESTS_GENERATE_DISTINCT_H_

#include <cstdint>

#include "tensor/dtype.h"

namespace assay::kernel_tests {

// The longest row that can have no ties.
int64_t LongestDistinctRow(DType dtype);

// A shuffle of [0, length) that gives any one entry without making the others.
class Shuffle {
 public:
  Shuffle(uint64_t key, int64_t length);
  int64_t operator[](int64_t position) const;

 private:
  uint64_t key_;
  uint64_t length_;
  int bits_;
};

// Values that rise with `rank`, in [0, length). Integers are consecutive, and as near 0 as can be.
int64_t DistinctInteger(DType dtype, int64_t length, int64_t rank);
// Floats lie in [-4, 4) if it has enough evenly spaced ones, and `jitter` picks among those.
double DistinctReal(DType dtype, int64_t length, int64_t rank, uint64_t jitter);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_GENERATE_DISTINCT_H_
