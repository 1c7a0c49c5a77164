// The matrix product of two tiles.
#ifndef ASSAY_SERVER_OPS_WALK_MULTIPLY_H_
#define ASSAY_SERVER_OPS_WALK_MULTIPLY_H_

#include <cstdint>

namespace assay::ops {

// Doubles in memory, row after row or column after column.
struct Matrix {
  const double* first;
  // From one row to the next, or with `by_columns` from one column to the next.
  int64_t pitch;
  bool by_columns = false;

  Matrix Transposed() const { return {first, pitch, !by_columns}; }
  double operator()(int64_t row, int64_t column) const {
    return by_columns ? first[column * pitch + row] : first[row * pitch + column];
  }
};

struct ProductSizes {
  int64_t height;
  int64_t depth;
  int64_t width;
};

// Adds `left` times `right` to `sums`, whose rows are packed. It runs on the calling thread.
void AddProduct(ProductSizes sizes, Matrix left, Matrix right, double* sums);

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_WALK_MULTIPLY_H_
