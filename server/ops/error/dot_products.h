// Blocks of a matrix product, with the worst that any order of summation can do to each element.
#ifndef ASSAY_SERVER_OPS_ERROR_DOT_PRODUCTS_H_
#define ASSAY_SERVER_OPS_ERROR_DOT_PRODUCTS_H_

#include <vector>

#include "server/ops/error/model.h"
#include "server/ops/walk/rows.h"

namespace assay::ops {

// Keeps its memory from one block to the next.
class DotProducts {
 public:
  explicit DotProducts(const ErrorModel& model) : model_(model) {}

  // Computes the dot product of each of `a_rows` with each of `b_rows`. All rows have one length.
  void Compute(const Rows& a, Run a_rows, const Rows& b, Run b_rows);

  Inexact At(int64_t a_row, int64_t b_row) const;
  // The sum of the terms' absolute values.
  double MagnitudeAt(int64_t a_row, int64_t b_row) const {
    return magnitudes_[a_row * width_ + b_row];
  }

 private:
  void AddTile(int64_t depth);
  void AllowFlushing(const std::vector<double>& flushed, int64_t flushed_stride,
                     const std::vector<double>& other, int64_t other_stride, int64_t depth);

  const ErrorModel& model_;
  int64_t height_ = 0;
  int64_t width_ = 0;
  int64_t depth_ = 0;
  bool whole_ = true;
  std::vector<double> a_;
  std::vector<double> b_;
  std::vector<double> values_;
  std::vector<double> magnitudes_;
  std::vector<double> flushed_;  // What is lost if a kernel flushes subnormal factors to zero.
};

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_ERROR_DOT_PRODUCTS_H_
