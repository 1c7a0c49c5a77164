#include "server/kernel_tests/plan/tensor_spec.h"

#include <cmath>
#include <filesystem>

#include "base/formula.h"
#include "base/sha256.h"
#include "base/text.h"
#include "proto/names.h"
#include "server/kernel_tests/generate/generate.h"
#include "server/kernel_tests/plan/from_proto.h"
#include "tensor/convert.h"

namespace assay::kernel_tests {
namespace {

bool RealFits(double value, DType dtype) {
  if (IsInexact(dtype)) return !std::isfinite(value) || std::isfinite(RoundTo(dtype, value));
  const auto [least, greatest] = LimitsOf(dtype);
  return value == std::trunc(value) && value >= static_cast<double>(least) &&
         value < static_cast<double>(greatest) + 1;
}

bool ScalarFits(const v1::Scalar& scalar, DType dtype) {
  if (scalar.has_complex()) {
    return IsComplex(dtype) && RealFits(scalar.complex().real(), dtype) &&
           RealFits(scalar.complex().imag(), dtype);
  }
  if (!scalar.has_integer()) return scalar.has_real() && RealFits(scalar.real(), dtype);
  if (IsInexact(dtype)) return RealFits(static_cast<double>(scalar.integer()), dtype);
  const auto [least, greatest] = LimitsOf(dtype);
  return scalar.integer() >= least && scalar.integer() <= greatest;
}

absl::Status CheckLiteral(const v1::Literal& literal, const TensorType& type) {
  if (literal.values_size() != type.elements()) {
    return InvalidArgument("values: shape {} needs {}, not {}", ShapeText(type.shape),
                           Counted(type.elements(), "value"), literal.values_size());
  }
  for (int i = 0; i < literal.values_size(); ++i) {
    if (!ScalarFits(literal.values(i), type.dtype)) {
      return InvalidArgument("values[{}]: {} cannot hold {}", i, Name(type.dtype),
                             ScalarText(literal.values(i)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> ResolveFormula(const std::string& formula, const DimSizes& dims) {
  auto size = EvaluateFormula(formula, [&](std::string_view name) -> absl::StatusOr<int64_t> {
    const auto dim = dims.find(name);
    if (dim == dims.end()) return InvalidArgument("`dims` has no `{}`", name);
    return dim->second;
  });
  if (size.ok()) return size;
  return InvalidArgument("{}: {}", Printable(formula.substr(0, 200)), Message(size.status()));
}

absl::Status ResolveRange(const v1::Generator::IntegerRange& written, const DimSizes& dims,
                          ops::Fill::Integers& range) {
  if (!written.low_formula().empty()) {
    ASSAY_ASSIGN_OR_RETURN(range.low, ResolveFormula(written.low_formula(), dims));
  }
  if (!written.high_formula().empty()) {
    ASSAY_ASSIGN_OR_RETURN(const int64_t high, ResolveFormula(written.high_formula(), dims));
    range.last = std::max(high, INT64_MIN + 1) - 1;
  }
  return absl::OkStatus();
}

absl::StatusOr<TensorSpec::Stored> FindStored(const v1::FileTensor& file, const TensorType& type,
                                              Files& files) {
  if (!IsDigest(file.digest())) return InvalidArgument("file.digest: not a SHA-256 digest");
  const TensorType stored{FromProto(file.dtype()), type.shape};
  ASSAY_RETURN_IF_ERROR(CheckSize(stored));
  if (IsComplex(stored.dtype) != IsComplex(type.dtype)) {
    return InvalidArgument("dtype: the file's {} does not convert to {}", Name(stored.dtype),
                           Name(type.dtype));
  }
  ASSAY_ASSIGN_OR_RETURN(std::string path, files.Path(file.digest()));
  std::error_code error;
  const auto size = static_cast<int64_t>(std::filesystem::file_size(path, error));
  if (error) return Internal("file: cannot be read: {}", error.message());
  if (file.offset() < 0 || file.offset() > size || stored.bytes() > size - file.offset()) {
    return InvalidArgument("file.offset: {} from byte {} on does not fit in a file of {}",
                           TypeText(stored), file.offset(), Counted(size, "byte"));
  }
  return TensorSpec::Stored{&file, std::move(path)};
}

}  // namespace

absl::Status CheckDType(v1::DType dtype) {
  if (v1::DType_IsValid(dtype)) return absl::OkStatus();
  return InvalidArgument("dtype: {} is not a dtype", static_cast<int>(dtype));
}

absl::StatusOr<Shape> ResolveShape(const v1::Shape& shape, const DimSizes& dims) {
  Shape sizes;
  for (const v1::Extent& extent : shape.extents()) {
    int64_t size = extent.size();
    if (!extent.formula().empty()) {
      const absl::StatusOr<int64_t> resolved = ResolveFormula(extent.formula(), dims);
      if (!resolved.ok()) return WithContext(resolved.status(), "shape");
      if (*resolved < 0)
        return InvalidArgument("shape: {} comes to {}", extent.formula(), *resolved);
      sizes.push_back(*resolved);
      continue;
    }
    if (size < 0) return InvalidArgument("shape: the extent {} is negative", size);
    if (!extent.name().empty()) {
      const auto dim = dims.find(extent.name());
      if (dim == dims.end()) return InvalidArgument("shape: `dims` has no `{}`", extent.name());
      if (__builtin_mul_overflow(size, dim->second, &size)) {
        return InvalidArgument("shape: {}*{} overflows", extent.size(), extent.name());
      }
    }
    sizes.push_back(size);
  }
  return sizes;
}

absl::Status CheckSize(const TensorType& type) {
  if (CheckedBytes(type)) return absl::OkStatus();
  return InvalidArgument("shape: the size of {} overflows", TypeText(type));
}

std::optional<DType> OwnDType(const v1::Tensor& tensor) {
  for (const v1::DType dtype : {tensor.dtype(), tensor.file().dtype()}) {
    if (!Name(dtype).empty()) return FromProto(dtype);
  }
  return std::nullopt;
}

absl::StatusOr<TensorSpec> MakeTensorSpec(const v1::Tensor& tensor, Shape shape, DType dtype,
                                          const DimSizes& dims, Files& files) {
  ASSAY_RETURN_IF_ERROR(CheckDType(tensor.dtype()));
  TensorSpec spec{tensor.name(), {OwnDType(tensor).value_or(dtype), std::move(shape)}};
  ASSAY_RETURN_IF_ERROR(CheckSize(spec.type));
  if (tensor.has_literal()) {
    ASSAY_RETURN_IF_ERROR(CheckLiteral(tensor.literal(), spec.type));
    spec.source = &tensor.literal();
  } else if (tensor.has_file()) {
    if (Name(tensor.file().dtype()).empty()) return InvalidArgument("file.dtype: is required");
    ASSAY_ASSIGN_OR_RETURN(spec.source, FindStored(tensor.file(), spec.type, files));
  } else {
    const v1::Generator& generator = tensor.generator();
    ASSAY_ASSIGN_OR_RETURN(ops::Fill fill, FillFromProto(generator));
    if (auto* range = std::get_if<ops::Fill::Integers>(&fill.kind)) {
      ASSAY_RETURN_IF_ERROR(
          WithContext(ResolveRange(generator.integers(), dims, *range), "generator.integers"));
      // An empty tensor may well index an empty axis.
      if (spec.type.elements() == 0) range->last = std::max(range->last, range->low);
    }
    ASSAY_RETURN_IF_ERROR(WithContext(CheckFill(fill, spec.type), "generator"));
    spec.source = TensorSpec::Generated{
        std::move(fill), generator.has_seed() ? std::optional(generator.seed()) : std::nullopt};
  }
  return spec;
}

}  // namespace assay::kernel_tests
