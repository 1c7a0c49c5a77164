#include "server/ops/error/dot_products.h"

#include "server/ops/error/total.h"
#include "server/ops/walk/multiply.h"

namespace assay::ops {

void DotProducts::Compute(const Rows& a, Run a_rows, const Rows& b, Run b_rows) {
  height_ = a_rows.count;
  width_ = b_rows.count;
  depth_ = a.length();
  whole_ = true;
  for (auto* sums : {&values_, &magnitudes_, &flushed_}) sums->assign(height_ * width_, 0);
  const int64_t step = std::max<int64_t>(256, kBlock / std::max(height_, width_));
  for (int64_t first = 0; first < depth_; first += step) {
    const int64_t depth = std::min(step, depth_ - first);
    a_.resize(height_ * depth);
    b_.resize(width_ * depth);
    a.Read({a_rows.begin, height_, first, depth}, a_.data());
    b.Read({b_rows.begin, width_, first, depth}, b_.data());
    AddTile(depth);
  }
}

void DotProducts::AddTile(int64_t depth) {
  AddDotProducts(a_.data(), height_, b_.data(), width_, depth, values_.data());
  for (std::vector<double>* tile : {&a_, &b_}) {
    whole_ = whole_ && std::ranges::all_of(*tile, IsWhole);
    for (double& x : *tile) x = std::abs(x);
  }
  AddDotProducts(a_.data(), height_, b_.data(), width_, depth, magnitudes_.data());
  AllowFlushing(a_, width_, b_, 1, depth);
  AllowFlushing(b_, 1, a_, width_, depth);
}

// Each stride is the step in `flushed_` from one row of that operand to its next.
void DotProducts::AllowFlushing(const std::vector<double>& flushed, int64_t flushed_stride,
                                const std::vector<double>& other, int64_t other_stride,
                                int64_t depth) {
  if (!model_.FlushesAny(flushed)) return;
  const int64_t other_rows = std::ssize(other) / depth;
  for (int64_t i = 0; i < std::ssize(flushed); ++i) {
    if (model_.Flushed(flushed[i]) == 0) continue;
    double* results = &flushed_[i / depth * flushed_stride];
    const double* factors = &other[i % depth];
    for (int64_t j = 0; j < other_rows; ++j) {
      results[j * other_stride] += flushed[i] * factors[j * depth];
    }
  }
}

Inexact DotProducts::At(int64_t a_row, int64_t b_row) const {
  const int64_t at = a_row * width_ + b_row;
  const double value = values_[at];
  const double magnitude = magnitudes_[at];
  // An infinite term becomes NaN if its other factor is flushed.
  if (!std::isfinite(value)) return {value, std::isinf(flushed_[at]) ? kAnything : 0};
  if (magnitude > model_.huge) return {value, kAnything};
  if (whole_ && magnitude * model_.unit <= 1) return {value, 0};
  // No partial sum exceeds half of `reach`. Tensor cores truncate each partial sum, which loses up
  // to 2u of it.
  const double reach = magnitude + std::abs(value);
  return {value, depth_ * (model_.sum_unit * reach + 2 * model_.tiny) + flushed_[at] +
                     (model_.unit + 2 * model_.input_unit) * magnitude};
}

}  // namespace assay::ops
