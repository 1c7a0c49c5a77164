#include <algorithm>
#include <cmath>

#include "server/kernel_tests/generate/distinct.h"
#include "server/kernel_tests/generate/generate.h"
#include "server/kernel_tests/generate/source.h"
#include "tensor/convert.h"

namespace assay::kernel_tests {
namespace {

// Checks that a fill's parameters are valid for the dtype, with one overload for each kind.
struct KindChecker {
  const TensorType& type;
  DType dtype = type.dtype;

  absl::Status operator()(ops::Fill::Default /*kind*/) const { return absl::OkStatus(); }

  absl::Status operator()(ops::Fill::Uniform range) const {
    if (!std::isfinite(range.low) || !std::isfinite(range.high) || range.low >= range.high) {
      return InvalidArgument("uniform needs finite bounds with low < high, not [{}, {}]", range.low,
                             range.high);
    }
    if (IsInexact(dtype)) return Fits("uniform", {range.low, range.high});
    const ops::Fill::Integers integers = IntegersWithin(dtype, range);
    if (integers.low <= integers.last) return absl::OkStatus();
    return InvalidArgument("uniform: {} has no value in [{}, {})", Name(dtype), range.low,
                           range.high);
  }

  absl::Status operator()(ops::Fill::Normal normal) const {
    if (!std::isfinite(normal.mean) || !std::isfinite(normal.std) || normal.std < 0) {
      return InvalidArgument("normal needs a finite mean and a finite std >= 0, not [{}, {}]",
                             normal.mean, normal.std);
    }
    return IsInexact(dtype) ? Fits("normal", {normal.mean, normal.std}) : absl::OkStatus();
  }

  absl::Status operator()(ops::Fill::Integers range) const {
    if (range.low > range.last) {
      return InvalidArgument("integers: the range from {} to {} is empty", range.low, range.last);
    }
    ASSAY_RETURN_IF_ERROR(FitsInteger("integers", range.low));
    return FitsInteger("integers", range.last);
  }

  absl::Status operator()(const ops::Fill::Constant& constant) const {
    if (const auto* integer = std::get_if<int64_t>(&constant.value)) {
      return FitsInteger("constant", *integer);
    }
    const auto value = std::get<std::complex<double>>(constant.value);
    if (value.imag() != 0 && !IsComplex(dtype)) {
      return InvalidArgument("constant: {} cannot hold {}{:+}j", Name(dtype), value.real(),
                             value.imag());
    }
    if (IsInexact(dtype)) return Fits("constant", {value.real(), value.imag()});
    const double real = value.real();
    if (real != std::trunc(real) || real < -0x1p63 || real >= 0x1p63)
      return Misfit("constant", real);
    return FitsInteger("constant", static_cast<int64_t>(real));
  }

  absl::Status operator()(ops::Fill::Distinct /*kind*/) const {
    if (RowLength(type) <= LongestDistinctRow(dtype)) return absl::OkStatus();
    return InvalidArgument("distinct: the last axis has {} elements, but {} has only {} values",
                           RowLength(type), Name(dtype), LongestDistinctRow(dtype));
  }

  absl::Status operator()(ops::Fill::Magnitudes range) const {
    if (!std::isfinite(range.high) || !(range.low > 0) || range.low > range.high) {
      return InvalidArgument("magnitudes needs finite bounds with 0 < low <= high, not [{}, {}]",
                             range.low, range.high);
    }
    return IsInexact(dtype) ? Fits("magnitudes", {range.high}) : absl::OkStatus();
  }

  template <typename T>
  absl::Status Misfit(std::string_view kind, T value) const {
    return InvalidArgument("{}: {} cannot hold {}", kind, Name(dtype), value);
  }

  // Fails if a finite value would overflow the dtype.
  absl::Status Fits(std::string_view kind, std::initializer_list<double> values) const {
    for (const double value : values) {
      if (std::isfinite(value) && !std::isfinite(RoundTo(dtype, value))) return Misfit(kind, value);
    }
    return absl::OkStatus();
  }

  absl::Status FitsInteger(std::string_view kind, int64_t value) const {
    if (IsInexact(dtype)) return Fits(kind, {static_cast<double>(value)});
    const IntegerLimits limits = LimitsOf(dtype);
    return value >= limits.least && value <= limits.greatest ? absl::OkStatus()
                                                             : Misfit(kind, value);
  }
};

}  // namespace

absl::Status CheckFill(const ops::Fill& fill, const TensorType& type) {
  if (!std::isfinite(fill.ramp)) return InvalidArgument("ramp must be finite, not {}", fill.ramp);
  if (!(fill.sprinkle.fraction >= 0) || fill.sprinkle.fraction > 1) {
    return InvalidArgument("sprinkle: fraction must lie in [0, 1], not {}", fill.sprinkle.fraction);
  }
  return std::visit(KindChecker{type}, fill.kind);
}

}  // namespace assay::kernel_tests
