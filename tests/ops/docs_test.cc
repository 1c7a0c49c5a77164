// Keeps the generated part of docs/operators.md in step with the operator list.
#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include <cstdlib>

#include "base/fd.h"
#include "server/ops/registry.h"
#include "tests/support/status_matchers.h"

namespace assay::ops {
namespace {

constexpr std::string_view kBegin = "<!-- Generated from the operator list. -->\n";
constexpr std::string_view kEnd = "<!-- End of the generated part. -->\n";

std::string Cell(const std::string& text) { return absl::StrReplaceAll(text, {{"|", "\\|"}}); }

std::string SignatureText(const Operator& op) {
  if (op.variadic) return "one or more of any name → `out0`, `out1`, …";
  std::vector<std::string> inputs;
  inputs.reserve(op.inputs.size());
  for (const InputSpec& input : op.inputs) {
    const std::string name = fmt::format("`{}`", input.name);
    inputs.push_back(input.presence == InputSpec::kRequired ? name : "[" + name + "]");
  }
  return fmt::format("{} → `{}`", fmt::join(inputs, ", "), fmt::join(op.outputs, "`, `"));
}

std::string DefaultText(const AttrSpec& spec) {
  if (!spec.default_value) return std::string(spec.derived_default);
  const Attr& value = *spec.default_value;
  switch (spec.kind) {
    case AttrSpec::kInt:
      return fmt::to_string(std::get<int64_t>(value));
    case AttrSpec::kBool:
      return std::get<int64_t>(value) != 0 ? "true" : "false";
    case AttrSpec::kReal:
      return fmt::to_string(std::get<double>(value));
    case AttrSpec::kText:
      return std::get<std::string>(value);
    case AttrSpec::kInts:
      return ShapeText(std::get<Ints>(value));
  }
  return "";
}

std::string AttrsText(const Operator& op) {
  std::vector<std::string> attrs;
  for (const AttrSpec& spec : op.attrs) {
    const std::string value = DefaultText(spec);
    attrs.push_back(fmt::format("`{}`{}{}", spec.name, value.empty() ? "" : " = ", value));
  }
  return fmt::format("{}", fmt::join(attrs, ", "));
}

std::string DTypesText(const Operator& op) {
  if (op.dtypes.size() == kAllDTypes.size()) return "all";
  const bool all_integers = std::ranges::count(op.dtypes, DType::kInt16) > 0;
  std::vector<std::string_view> names;
  for (const DType dtype : op.dtypes) {
    std::string_view name = Name(dtype);
    if (IsInexact(dtype)) name = IsFloat(dtype) ? "floats" : "complex";
    if (IsFloat8(dtype)) name = "fp8";
    if (IsInteger(dtype) && all_integers) name = "integers";
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string DimsText(const Operator& op) {
  std::vector<std::string> dims;
  dims.reserve(op.dims.size());
  for (const DimSpec& dim : op.dims) dims.push_back(fmt::format("`{}` {}", dim.name, dim.meaning));
  return fmt::format("{}", fmt::join(dims, ", "));
}

std::string GeneratedPart() {
  std::string list =
      "\n## The list\n\n| Operator | Inputs → outputs | Attributes | Types | Dimensions | Meaning "
      "|\n"
      "| --- | --- | --- | --- | --- | --- |\n";
  std::vector<std::pair<std::string, std::string>> bounds;
  for (const Operator& op : AllOperators()) {
    list += fmt::format("| `{}` | {} | {} | {} | {} | {} |\n", op.name, SignatureText(op),
                        AttrsText(op), DTypesText(op), DimsText(op), Cell(op.summary));
    const auto same = std::ranges::find(bounds, op.bound, &decltype(bounds)::value_type::second);
    if (same == bounds.end()) {
      bounds.emplace_back(op.name, op.bound);
    } else {
      same->first += "`, `" + op.name;
    }
  }
  list += "\n## The bounds\n\n| Operator | Bound, and its reason |\n| --- | --- |\n";
  for (const auto& [names, bound] : bounds)
    list += fmt::format("| `{}` | {} |\n", names, Cell(bound));
  return list + "\n";
}

TEST(OperatorPage, IsCurrent) {
  ASSERT_OK_AND_ASSIGN(std::string page, ReadFile(ASSAY_OPERATOR_PAGE, 1 << 20));
  const size_t begin = page.find(kBegin);
  const size_t end = page.find(kEnd);
  ASSERT_TRUE(begin < end && end != std::string::npos);
  std::string current = page;
  current.replace(begin + kBegin.size(), end - begin - kBegin.size(), GeneratedPart());
  if (std::getenv("ASSAY_UPDATE_DOCS") != nullptr) {
    ASSERT_OK(WriteFile(ASSAY_OPERATOR_PAGE, current));
    page = current;
  }
  EXPECT_TRUE(page == current)
      << "docs/operators.md is stale. To regenerate it, run\n"
      << "  ASSAY_UPDATE_DOCS=1 build/tests/bin/ops_test --gtest_filter='OperatorPage.*'";
}

}  // namespace
}  // namespace assay::ops
