#include "tensor/dtype.h"

#include <algorithm>
#include <limits>
#include <type_traits>

namespace assay {

static_assert(std::ranges::all_of(kDTypeTable,
                                  [](const DTypeRow& row) { return &RowOf(row.dtype) == &row; }));

std::optional<DType> DTypeNamed(std::string_view name) {
  for (const DType dtype : kAllDTypes) {
    if (Name(dtype) == name) return dtype;
  }
  return std::nullopt;
}

IntegerLimits LimitsOf(DType dtype) {
  return Dispatch(dtype, []<typename T>() -> IntegerLimits {
    if constexpr (std::is_integral_v<T>) {
      return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
    } else {
      return {0, 1};
    }
  });
}

DlType ToDlType(DType dtype) { return {RowOf(dtype).dlpack_code, RowOf(dtype).bits}; }

std::optional<DType> FromDlType(DlType type) {
  for (const DType dtype : kAllDTypes) {
    if (ToDlType(dtype) == type) return dtype;
  }
  return std::nullopt;
}

}  // namespace assay
