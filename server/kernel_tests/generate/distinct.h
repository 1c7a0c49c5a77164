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

// Both return a value that rises with `rank`, which is in [0, length). The integers are
// consecutive, and as near 0 as the dtype allows.
int64_t DistinctInteger(DType dtype, int64_t length, int64_t rank);
// The floats lie in [-4, 4) if the dtype has enough evenly spaced values there. `jitter` then picks
// one of the values set aside for the rank.
double DistinctReal(DType dtype, int64_t length, int64_t rank, uint64_t jitter);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_GENERATE_DISTINCT_H_
