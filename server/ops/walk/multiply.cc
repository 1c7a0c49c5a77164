#include "server/ops/walk/multiply.h"

#include <cblas.h>

#include <mutex>

namespace assay::ops {

void AddProduct(ProductSizes sizes, Matrix left, Matrix right, double* sums) {
  const auto [height, depth, width] = sizes;
  if (height == 0 || depth == 0 || width == 0) return;
  // The tiles are spread over the cores already, by loops that can be stopped.
  static std::once_flag one_thread;
  std::call_once(one_thread, openblas_set_num_threads, 1);
  const auto order = [](Matrix matrix) { return matrix.by_columns ? CblasTrans : CblasNoTrans; };
  cblas_dgemm(CblasRowMajor, order(left), order(right), height, width, depth, 1, left.first,
              left.pitch, right.first, right.pitch, 1, sums, width);
}

}  // namespace assay::ops
