#include "client/suite/read/shapes.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "base/formula.h"
#include "client/suite/spelling_hints.h"
#include "client/suite/yaml/fields.h"

namespace assay::client {
namespace {

bool IsDimName(std::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text[0]) &&
         std::ranges::all_of(text, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

absl::StatusOr<WideInteger> ReadSize(const Node& node) { return ReadInteger(node, 0, INT64_MAX); }

absl::Status ReadSweep(const Node& node, v1::Dim::Sweep& sweep) {
  ASSAY_RETURN_IF_ERROR(CheckPair(node, "[min, max]"));
  ASSAY_RETURN_IF_ERROR(Set(ReadSize(*node.items[0]), sweep, &v1::Dim::Sweep::set_min));
  return Set(ReadInteger(*node.items[1], sweep.min(), INT64_MAX), sweep, &v1::Dim::Sweep::set_max);
}

absl::Status ReadDim(const Node& node, v1::Dim& dim) {
  constexpr int64_t kLongestSwept = 4100;  // Past the rows of 4,096 that one block can hold.
  if (node.is_mapping()) {
    ASSAY_RETURN_IF_ERROR(ReadFields(node, {{"sweep", [&](const Node& value) {
                                               return ReadSweep(value, *dim.mutable_sweep());
                                             }}}));
  } else if (absl::AsciiStrToLower(node.text) == "sweep") {
    dim.mutable_sweep()->set_min(1);
    dim.mutable_sweep()->set_max(kLongestSwept);
  } else if (!IsDimName(node.text)) {
    ASSAY_RETURN_IF_ERROR(ReadEach(
        node, [&](const Node& size) { return Set(ReadSize(size), dim, &v1::Dim::add_sizes); }));
  }
  if (dim.has_sweep() || !dim.sizes().empty()) return absl::OkStatus();
  return Expected("sizes, 'sweep' or {sweep: [min, max]}", node);
}

// Released daemons know a product of sizes and at most one dim, so that is sent in their form.
bool ReadProduct(const std::string& text, v1::Extent& extent) {
  WideInteger size = 1;
  for (const absl::string_view piece : absl::StrSplit(text, '*')) {
    const std::string factor(absl::StripAsciiWhitespace(piece));
    const std::optional<WideInteger> number = ParseInteger(factor);
    if (number && *number >= 0 && size * *number <= INT64_MAX) {
      size *= *number;
    } else if (IsDimName(factor) && extent.name().empty()) {
      extent.set_name(factor);
    } else {
      return false;
    }
  }
  extent.set_size(static_cast<int64_t>(size));
  return true;
}

absl::Status CheckDimName(const Node& node, std::string_view name, const Dims& dims) {
  std::vector<std::string_view> names;
  for (const v1::Dim& dim : dims) names.push_back(dim.name());
  if (std::ranges::count(names, name) > 0) return absl::OkStatus();
  if (names.empty()) return node.Error("unknown dim {}; give it sizes under 'dims'", Quoted(name));
  return node.Blame(UnknownWord("dim", name, names));
}

absl::Status ReadExtent(const Node& node, const Dims& dims, v1::Extent& extent) {
  if (!IsFormula(node) && !IsDimName(node.text))
    return Set(ReadSize(node), extent, &v1::Extent::set_size);
  if (ReadProduct(node.text, extent)) {
    return extent.name().empty() ? absl::OkStatus() : CheckDimName(node, extent.name(), dims);
  }
  extent.Clear();
  return ReadFormula(node, dims, *extent.mutable_formula());
}

}  // namespace

bool IsFormula(const Node& node) {
  return node.is_scalar() && !ParseReal(node.text) &&
         node.text.find_first_not_of("0123456789") != std::string::npos;
}

absl::Status ReadFormula(const Node& node, const Dims& dims, std::string& formula) {
  absl::Status names;
  const absl::Status syntax = EvaluateFormula(node.text, [&](std::string_view name) {
                                names.Update(CheckDimName(node, name, dims));
                                return absl::StatusOr<int64_t>(1);
                              }).status();
  if (absl::IsInvalidArgument(syntax)) return Expected("a size such as 128, N, B+1 or N*K/2", node);
  formula = node.text;
  return names;
}

absl::Status ReadDims(const Node& node, Dims& dims) {
  if (!node.is_mapping()) return Expected("dims by name, as in {N: sweep}", node);
  for (const auto& [key, value] : node.entries) {
    if (!IsDimName(key->text)) return Expected("a dim's name, such as N", *key);
    v1::Dim& dim = *dims.Add();
    dim.set_name(key->text);
    ASSAY_RETURN_IF_ERROR(ReadDim(*value, dim));
  }
  return absl::OkStatus();
}

absl::Status ReadShape(const Node& node, const Dims& dims, v1::Shape& shape) {
  if (node.text.starts_with('(')) return Expected("a shape in square brackets", node);
  return ReadEach(node,
                  [&](const Node& item) { return ReadExtent(item, dims, *shape.add_extents()); });
}

}  // namespace assay::client
