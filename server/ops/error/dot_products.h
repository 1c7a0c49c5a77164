// Blocks of a matrix product, with what any order of summation can do to each element.
#ifndef ASSAY_SERVER_OPS_ERROR_DOT_PRODUCTS_H_
#define ASSAY_SERVER_OPS_ERROR_DOT_PRODUCTS_H_

#include <optional>
#include <span>
#include <vector>

#include "server/ops/error/model.h"
#include "server/ops/walk/bands.h"
#include "server/ops/walk/multiply.h"

namespace assay::ops {

// Keeps its memory from one block to the next.
class DotProducts {
 public:
  // All rows have one length. A kernel may round each product `roundings` times. It keeps
  // references to the first three.
  DotProducts(const ErrorModel& model, const Rows& a, const Rows& b, double roundings = 1);

  // Computes the dot product of each of `a_rows` with each of `b_rows`.
  void Compute(Run a_rows, Run b_rows);
  // Gives those of one of the `a_rows`, counting from the first.
  void GetRow(int64_t a_row, RowResults out) const;

 private:
  // Some rows and columns of one operand.
  class Operand {
   public:
    explicit Operand(const Rows& rows);

    void Start(Run rows);
    void Load(int64_t first_column, int64_t columns);
    void AddSquares();
    void TakeMagnitudes();

    int64_t count() const { return tile_.rows; }
    Matrix matrix() const {
      return {values_.data(), transposed_ ? tile_.rows : tile_.columns, transposed_.has_value()};
    }
    std::span<const double> values() const { return values_; }
    const std::vector<double>& squares() const { return squares_; }

   private:
    const Rows& rows_;
    // Set if memory runs down the columns. Tiles are then left as they lie.
    std::optional<Rows> transposed_;
    Tile tile_ = {};
    std::vector<double> values_;
    // For each row, over all of its columns.
    std::vector<double> squares_;
  };

  void AddTile(int64_t depth);
  void AllowFlushing(const Operand& flushed, int64_t flushed_stride, const Operand& other,
                     int64_t other_stride, int64_t depth);

  const ErrorModel& model_;
  Operand a_;
  Operand b_;
  const int64_t depth_;
  // The relative error of each term.
  const double term_error_;
  // The likely bound needs only the rows' norms, which spares a second product.
  const bool by_norms_;
  bool whole_ = true;
  std::vector<double> values_;
  std::vector<double> magnitudes_;
  // What is lost if a kernel flushes subnormal factors to zero.
  std::vector<double> flushed_;
};

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_ERROR_DOT_PRODUCTS_H_
