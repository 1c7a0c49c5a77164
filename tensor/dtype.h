// Element types, their properties, and the one dispatch from a DType to a C++ type.
#ifndef ASSAY_TENSOR_DTYPE_H_
#define ASSAY_TENSOR_DTYPE_H_

#include <array>
#include <cfloat>
#include <complex>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tensor/float8.h"
#include "tensor/half.h"

namespace assay {

// Numbered as in the API.
enum class DType : uint8_t {
  kBool = 1,
  kUint8,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
  kFloat8E4M3,
  kFloat8E5M2,
};

enum class DTypeKind : uint8_t { kBool, kUnsigned, kSigned, kFloat, kComplex };

struct FloatFormat {
  double unit_roundoff;  // Half the distance from 1 to the next value.
  double least_subnormal;
  double least_normal;
  double greatest;
};

struct DTypeRow {
  DType dtype;
  std::string_view name;
  DTypeKind kind;
  int bits;
  int dlpack_code;
  // Only for a float type, or for the parts of a complex one.
  FloatFormat format = {};
};

inline constexpr FloatFormat kE4M3 = {0x1p-4, 0x1p-9, 0x1p-6, 448};
inline constexpr FloatFormat kE5M2 = {0x1p-3, 0x1p-16, 0x1p-14, 57344};
inline constexpr FloatFormat kBinary16 = {0x1p-11, 0x1p-24, 0x1p-14, 65504};
inline constexpr FloatFormat kBrain16 = {0x1p-8, 0x1p-133, 0x1p-126, 0x1.fep127};
inline constexpr FloatFormat kBinary32 = {0x1p-24, 0x1p-149, 0x1p-126, FLT_MAX};
inline constexpr FloatFormat kBinary64 = {0x1p-53, 0x1p-1074, 0x1p-1022, DBL_MAX};

// In the enum's order. A new dtype takes a row here, a case in `Dispatch`, and its names in the API
// and in the file formats.
inline constexpr auto kDTypeTable = std::to_array<DTypeRow>({
    {DType::kBool, "bool", DTypeKind::kBool, 8, 6},
    {DType::kUint8, "uint8", DTypeKind::kUnsigned, 8, 1},
    {DType::kInt8, "int8", DTypeKind::kSigned, 8, 0},
    {DType::kInt16, "int16", DTypeKind::kSigned, 16, 0},
    {DType::kInt32, "int32", DTypeKind::kSigned, 32, 0},
    {DType::kInt64, "int64", DTypeKind::kSigned, 64, 0},
    {DType::kFloat16, "float16", DTypeKind::kFloat, 16, 2, kBinary16},
    {DType::kBFloat16, "bfloat16", DTypeKind::kFloat, 16, 4, kBrain16},
    {DType::kFloat32, "float32", DTypeKind::kFloat, 32, 2, kBinary32},
    {DType::kFloat64, "float64", DTypeKind::kFloat, 64, 2, kBinary64},
    {DType::kComplex64, "complex64", DTypeKind::kComplex, 64, 5, kBinary32},
    {DType::kComplex128, "complex128", DTypeKind::kComplex, 128, 5, kBinary64},
    {DType::kFloat8E4M3, "float8_e4m3fn", DTypeKind::kFloat, 8, 10, kE4M3},
    {DType::kFloat8E5M2, "float8_e5m2", DTypeKind::kFloat, 8, 12, kE5M2},
});

constexpr const DTypeRow& RowOf(DType dtype) { return kDTypeTable[static_cast<size_t>(dtype) - 1]; }

inline constexpr auto kAllDTypes = [] {
  std::array<DType, kDTypeTable.size()> dtypes = {};
  for (size_t i = 0; i < dtypes.size(); ++i) dtypes[i] = kDTypeTable[i].dtype;
  return dtypes;
}();

constexpr std::string_view Name(DType dtype) { return RowOf(dtype).name; }
// Takes only the names that `Name` gives.
std::optional<DType> DTypeNamed(std::string_view name);

constexpr int64_t SizeOf(DType dtype) { return RowOf(dtype).bits / 8; }

constexpr bool IsInteger(DType dtype) {
  return RowOf(dtype).kind == DTypeKind::kSigned || RowOf(dtype).kind == DTypeKind::kUnsigned;
}
constexpr bool IsFloat(DType dtype) { return RowOf(dtype).kind == DTypeKind::kFloat; }
constexpr bool IsFloat8(DType dtype) { return IsFloat(dtype) && SizeOf(dtype) == 1; }
constexpr bool IsComplex(DType dtype) { return RowOf(dtype).kind == DTypeKind::kComplex; }
constexpr bool IsInexact(DType dtype) { return IsFloat(dtype) || IsComplex(dtype); }

// The real numbers in one element.
constexpr int64_t Parts(DType dtype) { return IsComplex(dtype) ? 2 : 1; }

// The type of a complex type's parts; any other type itself.
constexpr DType RealOf(DType dtype) {
  if (!IsComplex(dtype)) return dtype;
  return RowOf(dtype).bits == 64 ? DType::kFloat32 : DType::kFloat64;
}

// For a float type, or for the parts of a complex one.
constexpr const FloatFormat& FormatOf(DType dtype) { return RowOf(dtype).format; }

struct IntegerLimits {
  int64_t least;
  int64_t greatest;
};
// For an integer type or bool.
IntegerLimits LimitsOf(DType dtype);

// DLPack's description of a type.
struct DlType {
  int code;
  int bits;
  bool operator==(const DlType&) const = default;
};
DlType ToDlType(DType dtype);
std::optional<DType> FromDlType(DlType type);

// Storage for bool. A kernel may write any byte, and a C++ bool may hold only 0 or 1.
enum class Bool : uint8_t {};

// Calls `visit.template operator()<T>()` with the storage type of `dtype`.
template <typename Visitor>
decltype(auto) Dispatch(DType dtype, Visitor visit) {
  // clang-format off
  switch (dtype) {
    case DType::kBool: return visit.template operator()<Bool>();
    case DType::kUint8: return visit.template operator()<uint8_t>();
    case DType::kInt8: return visit.template operator()<int8_t>();
    case DType::kInt16: return visit.template operator()<int16_t>();
    case DType::kInt32: return visit.template operator()<int32_t>();
    case DType::kInt64: return visit.template operator()<int64_t>();
    case DType::kFloat16: return visit.template operator()<Float16>();
    case DType::kBFloat16: return visit.template operator()<BFloat16>();
    case DType::kFloat32: return visit.template operator()<float>();
    case DType::kFloat64: return visit.template operator()<double>();
    case DType::kComplex64: return visit.template operator()<std::complex<float>>();
    case DType::kComplex128: return visit.template operator()<std::complex<double>>();
    case DType::kFloat8E4M3: return visit.template operator()<Float8E4M3>();
    case DType::kFloat8E5M2: return visit.template operator()<Float8E5M2>();
  }
  // clang-format on
  __builtin_unreachable();
}

}  // namespace assay

#endif  // ASSAY_TENSOR_DTYPE_H_
