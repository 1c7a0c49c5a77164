// A sum, and the worst that any order of additions can do to it.
#ifndef ASSAY_SERVER_OPS_ERROR_TOTAL_H_
#define ASSAY_SERVER_OPS_ERROR_TOTAL_H_

#include <algorithm>
#include <array>
#include <span>

#include "server/ops/error/model.h"

namespace assay::ops {

// The sum of `term(i)` over [0, count), in several lanes so that the additions overlap.
template <typename Term>
double SumOver(int64_t count, Term term) {
  std::array<double, 4> lanes = {};
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    for (int lane = 0; lane < 4; ++lane) lanes[lane] += term(i + lane);
  }
  for (; i < count; ++i) lanes[0] += term(i);
  return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

// False for an infinity or NaN, and for some integers past 2^52.
inline bool IsWhole(double x) { return (std::abs(x) + 0x1p52) - 0x1p52 - std::abs(x) == 0; }

class Total {
 public:
  void Add(Inexact term) {
    value_ += term.value;
    magnitude_ += std::abs(term.value);
    inherited_ += term.error;
    whole_ = whole_ && term.error == 0 && IsWhole(term.value);
    ++count_;
  }
  // Adds elements of an input, with the errors that a kernel may make in loading them.
  void AddInputs(const ErrorModel& model, std::span<const double> terms);

  // Terms that are NaN or infinite give the same sum in every order.
  Inexact Sum(const ErrorModel& model) const;
  // The kernel may divide the sum, scale each term, or keep a running mean.
  Inexact Mean(const ErrorModel& model) const;

 private:
  double value_ = 0;
  double magnitude_ = 0;
  double inherited_ = 0;
  int64_t count_ = 0;
  bool whole_ = true;
};

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_ERROR_TOTAL_H_
