#include "server/ops/error/total.h"

#include "server/ops/error/likely.h"

namespace assay::ops {

void Total::AddInputs(const ErrorModel& model, std::span<const double> terms) {
  const int64_t count = std::ssize(terms);
  const double magnitude = SumOver(count, [&](int64_t i) { return std::abs(terms[i]); });
  value_ += SumOver(count, [&](int64_t i) { return terms[i]; });
  magnitude_ += magnitude;
  if (model.likely) squares_ += SumOver(count, [&](int64_t i) { return terms[i] * terms[i]; });
  if (model.input_unit > 0 || model.FlushesAny(terms)) {
    inherited_ += SumOver(count, [&](int64_t i) { return model.InputError(terms[i]); });
  }
  whole_ = whole_ && std::ranges::all_of(terms, IsWhole);
  count_ += count;
}

Inexact Total::Sum(const ErrorModel& model) const {
  if (!std::isfinite(value_)) return {value_, std::isfinite(inherited_) ? 0 : kAnything};
  // No partial sum exceeds the greater of the sum of the positive terms and that of the negative.
  const double reach = magnitude_ / 2 + std::abs(value_) / 2 + inherited_;
  if (count_ == 0 || (whole_ && reach * model.sum_unit <= 1)) return {value_, inherited_};
  const double growth = (count_ - 1) * model.sum_unit;
  if (count_ > 1 && reach * (1 + growth) > model.huge) return {value_, kAnything};
  const double rounding = growth * std::min(reach * (1 + growth), magnitude_ + inherited_);
  Inexact sum = {value_, rounding};
  if (model.likely)
    sum = Tighter(sum, LikelySum(model, {static_cast<double>(count_), value_, squares_}));
  sum.error += inherited_ + (count_ - 1) * model.tiny;
  return sum;
}

Inexact Total::Mean(const ErrorModel& model) const {
  const double mean = value_ / count_;
  if (std::isinf(Sum(model).error)) return {mean, kAnything};
  if (!std::isfinite(mean)) return {mean, 0};
  const double magnitude = magnitude_ + inherited_;
  Inexact sum = {value_, count_ * model.sum_unit * magnitude};
  if (model.likely)
    sum = Tighter(sum, LikelyRunningSum(model, {static_cast<double>(count_), value_, squares_}));
  return {mean,
          (inherited_ + sum.error + 4 * model.unit * magnitude) / count_ + count_ * model.tiny,
          sum.chance / count_};
}

}  // namespace assay::ops
