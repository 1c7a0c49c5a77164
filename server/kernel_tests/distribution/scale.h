// A distribution cut into cells of equal width.
#ifndef ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_SCALE_H_
#define ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_SCALE_H_

#include <array>
#include <string>

#include "server/ops/operator.h"

namespace assay::kernel_tests {

inline constexpr int kCells = 1024;
inline constexpr int kMedianEdge = kCells / 2;

// Edge e is where cell e begins.
class Scale {
 public:
  explicit Scale(const ops::Law& law);

  bool is_normal() const { return is_normal_; }
  // The number of cells from the median to a quartile.
  int quartile() const { return is_normal_ ? kNormalQuartile : kCells / 4; }
  double ChanceBelow(int edge) const { return (*below_)[edge]; }
  // Where an edge lies: as a value for a uniform distribution, and in standard deviations from the
  // mean for a normal one.
  double At(double edge) const { return median_ + (edge - kMedianEdge) * cell_width_; }
  double cell_width() const { return cell_width_; }
  // Such as "0.75" or "+3.01 std".
  std::string Text(double edge) const;

  // Chosen so that the quartiles are edges, and the cells reach 8 standard deviations.
  static constexpr int kNormalQuartile = 43;
  static constexpr double kNormalCellWidth = 0.6744897501960817 / kNormalQuartile;

 private:
  bool is_normal_;
  double median_ = 0;
  double cell_width_ = kNormalCellWidth;
  const std::array<double, kCells + 1>* below_;
};

double StandardNormalBelow(double z);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_SCALE_H_
