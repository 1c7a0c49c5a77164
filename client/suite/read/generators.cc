#include "client/suite/read/generators.h"

#include "client/suite/yaml/fields.h"

namespace assay::client {
namespace {

using Generator = v1::Generator;

absl::Status ReadRange(const Node& node, Generator::Range& range) {
  ASSAY_RETURN_IF_ERROR(CheckPair(node, "[low, high]"));
  ASSAY_RETURN_IF_ERROR(Set(ReadFinite(*node.items[0]), range, &Generator::Range::set_low));
  ASSAY_RETURN_IF_ERROR(Set(ReadFinite(*node.items[1]), range, &Generator::Range::set_high));
  if (range.low() < range.high()) return absl::OkStatus();
  return node.Error("the range is empty: 'high' is excluded, so it must be above 'low'");
}

absl::Status ReadNormal(const Node& node, Generator::Normal& normal) {
  ASSAY_RETURN_IF_ERROR(CheckPair(node, "[mean, std]"));
  ASSAY_RETURN_IF_ERROR(Set(ReadFinite(*node.items[0]), normal, &Generator::Normal::set_mean));
  ASSAY_RETURN_IF_ERROR(Set(ReadFinite(*node.items[1]), normal, &Generator::Normal::set_std));
  return normal.std() >= 0 ? absl::OkStatus() : node.items[1]->Error("'std' must not be negative");
}

absl::Status ReadIntegerRange(const Node& node, const Dims& dims, Generator::IntegerRange& range) {
  ASSAY_RETURN_IF_ERROR(CheckPair(node, "[low, high]"));
  const Node& low = *node.items[0];
  const Node& high = *node.items[1];
  ASSAY_RETURN_IF_ERROR(IsFormula(low) ? ReadFormula(low, dims, *range.mutable_low_formula())
                                       : Set(ReadInteger(low, INT64_MIN, INT64_MAX), range,
                                             &Generator::IntegerRange::set_low));
  if (IsFormula(high)) return ReadFormula(high, dims, *range.mutable_high_formula());
  ASSAY_ASSIGN_OR_RETURN(const WideInteger end,
                         ReadInteger(high, INT64_MIN, WideInteger{INT64_MAX} + 1));
  if (end <= (IsFormula(low) ? INT64_MIN : range.low()))
    return node.Error("there are no such integers: 'high' is excluded, so it must be above 'low'");
  range.set_last(static_cast<int64_t>(end - 1));
  return absl::OkStatus();
}

absl::Status ReadSprinkle(const Node& node, Generator::Sprinkle& sprinkle) {
  const auto read_value = [&](const Node& value) {
    const std::optional<double> real = ParseReal(value.text);
    if (!real) return Expected("a real number", value);
    sprinkle.add_values(*real);
    return absl::OkStatus();
  };
  const auto read_where = [&](const Node& value) {
    // In the order of the enum.
    return Set(ReadChoice(value, "place", {"anywhere", "once_per_row", "row_start", "row_end"}),
               sprinkle, &Generator::Sprinkle::set_where);
  };
  const auto read_fraction = [&](const Node& value) {
    ASSAY_RETURN_IF_ERROR(Set(ReadFinite(value), sprinkle, &Generator::Sprinkle::set_fraction));
    const bool valid = sprinkle.fraction() >= 0 && sprinkle.fraction() <= 1;
    return valid ? absl::OkStatus() : Expected("a fraction from 0 to 1", value);
  };
  ASSAY_RETURN_IF_ERROR(
      ReadFields(node, {{"values", [&](const Node& value) { return ReadEach(value, read_value); }},
                        {"where", read_where},
                        {"fraction", read_fraction}}));
  if (sprinkle.values().empty()) return node.Error("'sprinkle' needs 'values'");
  if (sprinkle.where() != Generator::Sprinkle::WHERE_ONCE_PER_ROW &&
      node.Find("fraction") == nullptr) {
    return node.Error("'sprinkle' needs a 'fraction', unless 'where' is once_per_row");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadGeneratorKey(std::string_view key, const Node& value, const Dims& dims,
                              Generator& generator) {
  if (key == "uniform") return ReadRange(value, *generator.mutable_uniform());
  if (key == "magnitudes") return ReadRange(value, *generator.mutable_magnitudes());
  if (key == "normal") return ReadNormal(value, *generator.mutable_normal());
  if (key == "integers") return ReadIntegerRange(value, dims, *generator.mutable_integers());
  if (key == "sprinkle") return ReadSprinkle(value, *generator.mutable_sprinkle());
  if (key == "ramp") return Set(ReadFinite(value), generator, &Generator::set_ramp);
  if (key == "seed") return Set(ReadInteger(value, 0, UINT64_MAX), generator, &Generator::set_seed);
  if (key == "constant") {
    ASSAY_ASSIGN_OR_RETURN(*generator.mutable_constant(), ReadScalar(value));
    return absl::OkStatus();
  }
  ASSAY_ASSIGN_OR_RETURN(const bool distinct, ReadBoolean(value));
  if (distinct) generator.mutable_distinct();
  return absl::OkStatus();
}

}  // namespace assay::client
