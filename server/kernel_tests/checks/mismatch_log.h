// Collects the wrong elements of one tensor: how many, the worst, and where they lie.
#ifndef ASSAY_SERVER_KERNEL_TESTS_CHECKS_MISMATCH_LOG_H_
#define ASSAY_SERVER_KERNEL_TESTS_CHECKS_MISMATCH_LOG_H_

#include <complex>
#include <variant>
#include <vector>

#include "assay/v1/result.pb.h"
#include "server/ops/input.h"

namespace assay::kernel_tests {

// An element of any dtype, exactly.
using Number = std::variant<int64_t, double, std::complex<double>>;

Number NumberAt(DType dtype, const void* elements, int64_t index);
Number NumberAt(const ops::Input& tensor, int64_t position);
v1::Scalar ToScalar(const Number& number);
// Prints as many digits as `dtype` needs.
std::string NumberText(const Number& number, DType dtype);

// Such as "out[2, 3]".
std::string ElementName(std::string_view tensor, int64_t position, const Shape& shape);

struct Mismatch {
  int64_t position;
  // Mismatches are ranked by this. It is the error as a share of `allowed` for a bounded float, and
  // otherwise the error itself.
  double severity;
  Number got;
  Number expected;
  double allowed = 0;
};

// Not thread-safe. Its report does not depend on the order in which mismatches came.
class MismatchLog {
 public:
  explicit MismatchLog(const TensorType& type) : type_(&type) {}

  void Add(const Mismatch& mismatch);

  int64_t count() const { return count_; }
  const Mismatch& worst() const { return worst_.front(); }
  v1::Mismatches Report() const;

 private:
  struct Grid {
    int64_t rows;
    int64_t columns;
    int64_t cell_height;
    int64_t cell_width;

    int64_t cell_rows() const { return (rows + cell_height - 1) / cell_height; }
    int64_t cell_columns() const { return (columns + cell_width - 1) / cell_width; }
  };

  const TensorType* type_;
  int64_t count_ = 0;
  int64_t nan_count_ = 0;
  std::vector<Mismatch> worst_;
  Grid grid_ = {};
  std::vector<int64_t> cells_;
};

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_CHECKS_MISMATCH_LOG_H_
