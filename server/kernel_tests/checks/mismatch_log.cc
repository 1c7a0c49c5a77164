#include "server/kernel_tests/checks/mismatch_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tensor/convert.h"

namespace assay::kernel_tests {
namespace {

bool IsNan(const Number& number) {
  if (const auto* real = std::get_if<double>(&number)) return std::isnan(*real);
  const auto* complex = std::get_if<std::complex<double>>(&number);
  return complex != nullptr && (std::isnan(complex->real()) || std::isnan(complex->imag()));
}

bool IsWorse(const Mismatch& a, const Mismatch& b) {
  return a.severity != b.severity ? a.severity > b.severity : a.position < b.position;
}

}  // namespace

Number NumberAt(DType dtype, const void* elements, int64_t index) {
  const void* element = static_cast<const std::byte*>(elements) + index * SizeOf(dtype);
  if (!IsInexact(dtype)) {
    int64_t integer = 0;
    ToIntegers(dtype, element, 1, &integer);
    return integer;
  }
  std::array<double, 2> parts = {};
  ToReals(dtype, element, 1, parts.data());
  if (IsComplex(dtype)) return std::complex(parts[0], parts[1]);
  return parts[0];
}

Number NumberAt(const ops::Input& tensor, int64_t position) {
  std::complex<double> element;
  tensor.Read({position, 1}, &element);
  return NumberAt(tensor.type().dtype, &element, 0);
}

v1::Scalar ToScalar(const Number& number) {
  v1::Scalar scalar;
  if (const auto* integer = std::get_if<int64_t>(&number)) scalar.set_integer(*integer);
  if (const auto* real = std::get_if<double>(&number)) scalar.set_real(*real);
  if (const auto* complex = std::get_if<std::complex<double>>(&number)) {
    scalar.mutable_complex()->set_real(complex->real());
    scalar.mutable_complex()->set_imag(complex->imag());
  }
  return scalar;
}

std::string NumberText(const Number& number, DType dtype) {
  if (const auto* integer = std::get_if<int64_t>(&number)) return std::to_string(*integer);
  const int64_t bytes = SizeOf(RealOf(dtype));
  const int digits = bytes == 8 ? 17 : bytes == 4 ? 9 : 6;
  if (const auto* real = std::get_if<double>(&number)) return fmt::format("{:.{}g}", *real, digits);
  const auto& complex = std::get<std::complex<double>>(number);
  return fmt::format("{:.{}g}{:+.{}g}j", complex.real(), digits, complex.imag(), digits);
}

std::string ElementName(std::string_view tensor, int64_t position, const Shape& shape) {
  return fmt::format("{}{}", tensor, shape.empty() ? "" : ShapeText(Unravel(position, shape)));
}

void MismatchLog::Add(const Mismatch& mismatch) {
  constexpr size_t kWorstKept = 5;
  if (count_++ == 0) {
    constexpr int64_t kMostRows = 16;
    constexpr int64_t kMostColumns = 32;
    const int64_t columns = type_->shape.empty() ? 1 : type_->shape.back();
    const int64_t rows = type_->elements() / columns;
    grid_ = {rows, columns, (rows - 1) / kMostRows + 1, (columns - 1) / kMostColumns + 1};
    cells_.resize(grid_.cell_rows() * grid_.cell_columns());
  }
  if (IsNan(mismatch.got) && !IsNan(mismatch.expected)) ++nan_count_;
  ++cells_[mismatch.position / grid_.columns / grid_.cell_height * grid_.cell_columns() +
           mismatch.position % grid_.columns / grid_.cell_width];
  if (worst_.size() == kWorstKept && !IsWorse(mismatch, worst_.back())) return;
  worst_.insert(std::ranges::upper_bound(worst_, mismatch, IsWorse), mismatch);
  if (worst_.size() > kWorstKept) worst_.pop_back();
}

v1::Mismatches MismatchLog::Report() const {
  v1::Mismatches report;
  report.set_count(count_);
  report.set_total(type_->elements());
  report.set_nan_count(nan_count_);
  for (const Mismatch& mismatch : worst_) {
    v1::Mismatches::Element& element = *report.add_worst();
    for (const int64_t at : Unravel(mismatch.position, type_->shape)) element.add_index(at);
    *element.mutable_got() = ToScalar(mismatch.got);
    *element.mutable_expected() = ToScalar(mismatch.expected);
    element.set_allowed(mismatch.allowed);
  }
  v1::Mismatches::HeatMap& map = *report.mutable_heat_map();
  map.set_rows(static_cast<int>(grid_.cell_rows()));
  map.set_columns(static_cast<int>(grid_.cell_columns()));
  for (int64_t cell = 0; cell < std::ssize(cells_); ++cell) {
    const int64_t top = cell / map.columns() * grid_.cell_height;
    const int64_t left = cell % map.columns() * grid_.cell_width;
    const int64_t area = std::min(grid_.cell_height, grid_.rows - top) *
                         std::min(grid_.cell_width, grid_.columns - left);
    map.add_wrong(static_cast<float>(static_cast<double>(cells_[cell]) / area));
  }
  return report;
}

}  // namespace assay::kernel_tests
