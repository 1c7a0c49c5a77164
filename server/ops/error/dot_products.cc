#include "server/ops/error/dot_products.h"

#include <algorithm>

#include "server/ops/error/likely.h"
#include "server/ops/error/total.h"

namespace assay::ops {
namespace {

// From this depth on, the likely bound from the norms of random rows is well within the worst case.
int64_t LeastDepthForNorms(const ErrorModel& model) { return model.input_unit > 0 ? 512 : 64; }

}  // namespace

DotProducts::Operand::Operand(const Rows& rows) : rows_(rows) {
  if (rows.column_major()) transposed_ = rows.Transposed();
}

void DotProducts::Operand::Start(Run rows) {
  tile_ = {rows.begin, rows.count, 0, 0};
  squares_.assign(rows.count, 0);
}

void DotProducts::Operand::Load(int64_t first_column, int64_t columns) {
  tile_.first_column = first_column;
  tile_.columns = columns;
  values_.resize(tile_.size());
  if (!transposed_) return rows_.Read(tile_, values_.data());
  transposed_->Read({first_column, columns, tile_.first_row, tile_.rows}, values_.data());
}

void DotProducts::Operand::AddSquares() {
  const int64_t pitch = matrix().pitch;
  for (int64_t line = 0; line < tile_.size() / pitch; ++line) {
    const auto square = [x = &values_[line * pitch]](int64_t i) { return x[i] * x[i]; };
    if (transposed_) {
      for (int64_t row = 0; row < pitch; ++row) squares_[row] += square(row);
    } else {
      squares_[line] += SumOver(pitch, square);
    }
  }
}

void DotProducts::Operand::TakeMagnitudes() {
  for (double& x : values_) x = std::abs(x);
}

DotProducts::DotProducts(const ErrorModel& model, const Rows& a, const Rows& b, double roundings)
    : model_(model),
      a_(a),
      b_(b),
      depth_(a.length()),
      term_error_(roundings * model.unit + 2 * model.input_unit),
      by_norms_(model.likely && depth_ >= LeastDepthForNorms(model)) {}

void DotProducts::Compute(Run a_rows, Run b_rows) {
  a_.Start(a_rows);
  b_.Start(b_rows);
  whole_ = true;
  values_.assign(a_rows.count * b_rows.count, 0);
  flushed_.assign(values_.size(), 0);
  if (!by_norms_) magnitudes_.assign(values_.size(), 0);
  const int64_t step = std::max<int64_t>(256, kBlock / std::max(a_rows.count, b_rows.count));
  for (int64_t first = 0; first < depth_; first += step) {
    const int64_t depth = std::min(step, depth_ - first);
    a_.Load(first, depth);
    b_.Load(first, depth);
    AddTile(depth);
  }
}

void DotProducts::AddTile(int64_t depth) {
  const ProductSizes sizes = {a_.count(), depth, b_.count()};
  AddProduct(sizes, a_.matrix(), b_.matrix().Transposed(), values_.data());
  for (Operand* operand : {&a_, &b_}) {
    whole_ = whole_ && std::ranges::all_of(operand->values(), IsWhole);
    by_norms_ ? operand->AddSquares() : operand->TakeMagnitudes();
  }
  if (!by_norms_) AddProduct(sizes, a_.matrix(), b_.matrix().Transposed(), magnitudes_.data());
  AllowFlushing(a_, b_.count(), b_, 1, depth);
  AllowFlushing(b_, 1, a_, b_.count(), depth);
}

// Each stride is the step in `flushed_` from one row of that operand to its next.
void DotProducts::AllowFlushing(const Operand& flushed, int64_t flushed_stride,
                                const Operand& other, int64_t other_stride, int64_t depth) {
  const Matrix tile = flushed.matrix();
  const Matrix factors = other.matrix();
  ForEachFlushed(model_, flushed.values(), [&](int64_t at, double lost) {
    const int64_t row = tile.by_columns ? at % tile.pitch : at / depth;
    const int64_t column = tile.by_columns ? at / tile.pitch : at % depth;
    for (int64_t j = 0; j < other.count(); ++j) {
      flushed_[row * flushed_stride + j * other_stride] += lost * std::abs(factors(j, column));
    }
  });
}

void DotProducts::GetRow(int64_t a_row, RowResults out) const {
  const int64_t width = b_.count();
  const double* values = &values_[a_row * width];
  const double* flushed = &flushed_[a_row * width];
  const auto depth = static_cast<double>(depth_);
  // The greatest sum of the terms' absolute values for which every order is exact.
  const double exact_up_to = whole_ ? 1 / model_.unit : -1;
  const auto settle = [=, model = model_](int64_t i, double magnitude, Inexact sum) {
    double error = sum.error + 2 * depth * model.tiny + flushed[i];
    error = magnitude <= exact_up_to ? 0 : error;
    error = magnitude > model.huge ? kAnything : error;
    // An infinite term becomes NaN if its other factor is flushed.
    const double of_infinity = flushed[i] == kAnything ? kAnything : 0;
    error = std::abs(values[i]) < kAnything ? error : of_infinity;
    return Inexact{values[i], error, std::min(sum.chance, error)};
  };

  if (!by_norms_) {
    const double* magnitudes = &magnitudes_[a_row * width];
    return out.SetEach(
        width, [=, growth = depth * model_.sum_unit, term_error = term_error_](int64_t i) {
          // No partial sum exceeds half of `reach`. Tensor cores truncate each partial sum, which
          // loses up to 2u of it.
          const double reach = magnitudes[i] + std::abs(values[i]);
          return settle(i, magnitudes[i], {0, growth * reach + term_error * magnitudes[i]});
        });
  }
  out.SetEach(width, [=, dot = LikelyDot(model_, depth), a_squares = a_.squares()[a_row],
                      b_squares = b_.squares().data(), to_norm = 1 / std::sqrt(depth),
                      term_error = term_error_, deviations = model_.luck.deviations](int64_t i) {
    const double magnitude = std::sqrt(a_squares * b_squares[i]);  // At least the true one.
    const double norm = magnitude * to_norm;
    const Inexact sum = dot.Of(values[i], norm, LikelyDot::OneSidedness(values[i] / magnitude));
    // The terms' own errors may share a bias, as truncation has, and are otherwise random.
    const double scattered = term_error * deviations * norm;
    return settle(
        i, magnitude,
        {0, sum.error + scattered + term_error * std::abs(values[i]), sum.chance + scattered});
  });
}

}  // namespace assay::ops
