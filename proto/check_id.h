// The checks, by the names that results, metrics and `xfail` use. docs/checks.md describes each.
#ifndef ASSAY_PROTO_CHECK_ID_H_
#define ASSAY_PROTO_CHECK_ID_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace assay {

enum class CheckId : uint8_t {
  kSanitizer,
  kTimeout,
  kCrash,
  kCapture,
  kError,
  kDType,
  kShape,
  kState,
  kBounds,
  kInputs,
  kUnwritten,
  kValues,
  kGradient,
  kAccuracy,
  kDistribution,
  kDeterminism,
  kConsistency,
  kAssertion,
  kXfail,
  kSlowdown,
  kCompile,
};

struct CheckRow {
  enum Role : uint8_t {
    // Its failure explains those of the checks after it, as a stray write explains wrong values.
    kExplains,
    // It judges the results of a kernel or a test.
    kResult,
    // It follows from the other checks or comes before them, so a test cannot expect it to fail.
    kDerived,
    // The client adds it to a result. The daemon does not know of it.
    kClientOnly,
  };

  CheckId id;
  std::string_view name;
  Role role;
};

// In the enum's order.
inline constexpr auto kCheckTable = std::to_array<CheckRow>({
    {CheckId::kSanitizer, "sanitizer", CheckRow::kExplains},
    {CheckId::kTimeout, "timeout", CheckRow::kExplains},
    {CheckId::kCrash, "crash", CheckRow::kExplains},
    {CheckId::kCapture, "capture", CheckRow::kExplains},
    {CheckId::kError, "error", CheckRow::kExplains},
    {CheckId::kDType, "dtype", CheckRow::kExplains},
    {CheckId::kShape, "shape", CheckRow::kExplains},
    {CheckId::kState, "state", CheckRow::kExplains},
    {CheckId::kBounds, "bounds", CheckRow::kExplains},
    {CheckId::kInputs, "inputs", CheckRow::kExplains},
    {CheckId::kUnwritten, "unwritten", CheckRow::kExplains},
    {CheckId::kValues, "values", CheckRow::kResult},
    {CheckId::kGradient, "gradient", CheckRow::kResult},
    {CheckId::kAccuracy, "accuracy", CheckRow::kResult},
    {CheckId::kDistribution, "distribution", CheckRow::kResult},
    {CheckId::kDeterminism, "determinism", CheckRow::kResult},
    {CheckId::kConsistency, "consistency", CheckRow::kResult},
    {CheckId::kAssertion, "assertion", CheckRow::kResult},
    {CheckId::kXfail, "xfail", CheckRow::kDerived},
    {CheckId::kSlowdown, "slowdown", CheckRow::kClientOnly},
    {CheckId::kCompile, "compile", CheckRow::kDerived},
});

constexpr const CheckRow& RowOf(CheckId check) { return kCheckTable[static_cast<size_t>(check)]; }

constexpr std::string_view Name(CheckId check) { return RowOf(check).name; }

constexpr std::optional<CheckId> CheckNamed(std::string_view name) {
  for (const CheckRow& row : kCheckTable) {
    if (row.name == name) return row.id;
  }
  return std::nullopt;
}

}  // namespace assay

#endif  // ASSAY_PROTO_CHECK_ID_H_
