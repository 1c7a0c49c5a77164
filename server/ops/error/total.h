// A sum, and what any order of additions can do to it.
#ifndef ASSAY_SERVER_OPS_ERROR_TOTAL_H_
#define ASSAY_SERVER_OPS_ERROR_TOTAL_H_

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "server/ops/error/model.h"
#include "tensor/simd/widest.h"

namespace assay::ops {

// The sum of `term(i)` over [0, count), in several lanes so that the additions overlap.
template <typename Term>
double SumOver(int64_t count, Term term) {
  constexpr int kLanes = 16;
  const int64_t whole = count - count % kLanes;
  double sum = 0;
  for (int64_t i = whole; i < count; ++i) sum += term(i);
  if (whole == 0) return sum;
  return sum + simd::InWidestVectors([=] {
           std::array<double, kLanes> lanes = {};
           for (int64_t i = 0; i < whole; i += kLanes) {
             for (int lane = 0; lane < kLanes; ++lane) lanes[lane] += term(i + lane);
           }
           return std::accumulate(lanes.begin(), lanes.end(), 0.0);
         });
}

// The greatest of `term(i)` and `start`. It may pass over a NaN.
template <typename Term>
double GreatestOver(int64_t count, double start, Term term) {
  constexpr int kLanes = 16;
  const int64_t whole = count - count % kLanes;
  for (int64_t i = whole; i < count; ++i) start = std::max(start, term(i));
  if (whole == 0) return start;
  return simd::InWidestVectors([=] {
    std::array<double, kLanes> lanes;
    lanes.fill(start);
    for (int64_t i = 0; i < whole; i += kLanes) {
      for (int lane = 0; lane < kLanes; ++lane) {
        const double value = term(i + lane);
        lanes[lane] = lanes[lane] < value ? value : lanes[lane];
      }
    }
    return std::ranges::max(lanes);
  });
}

// False for an infinity or NaN, and for some integers past 2^52.
inline bool IsWhole(double x) { return (std::abs(x) + 0x1p52) - 0x1p52 - std::abs(x) == 0; }

class Total {
 public:
  void Add(Inexact term) {
    value_ += term.value;
    magnitude_ += std::abs(term.value);
    squares_ += term.value * term.value;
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
  double squares_ = 0;
  double inherited_ = 0;
  int64_t count_ = 0;
  bool whole_ = true;
};

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_ERROR_TOTAL_H_
