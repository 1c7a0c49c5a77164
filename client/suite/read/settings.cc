#include "client/suite/read/settings.h"

#include <absl/strings/ascii.h>

#include "client/suite/spelling_hints.h"
#include "client/suite/spellings.h"
#include "proto/device_id.h"

namespace assay::client {
namespace {

absl::Status ReadAttrList(const Node& node, v1::Attr& attr) {
  v1::Attr::Ints integers;
  v1::Attr::Reals reals;
  for (const Node* item : node.items) {
    ASSAY_ASSIGN_OR_RETURN(const v1::Scalar scalar, ReadScalar(*item));
    if (scalar.has_complex()) return Expected("a real number", *item);
    if (scalar.has_integer()) integers.add_values(scalar.integer());
    reals.add_values(scalar.has_integer() ? static_cast<double>(scalar.integer()) : scalar.real());
  }
  if (integers.values_size() == reals.values_size()) {
    *attr.mutable_integers() = std::move(integers);
  } else {
    *attr.mutable_reals() = std::move(reals);
  }
  return absl::OkStatus();
}

absl::StatusOr<double> ReadBound(const Node& node) {
  ASSAY_ASSIGN_OR_RETURN(const double bound, ReadFinite(node));
  if (bound < 0) return node.Error("a tolerance must not be negative");
  return bound;
}

// A selector can also pick the case that compares the devices.
absl::StatusOr<std::string> ParseCaseDevice(std::string_view word) {
  if (word == BothDevices()) return std::string(word);
  return ParseDevice(word);
}

absl::Status ReadSelector(const Node& node, bool takes_check, v1::Selector& selector) {
  if (!node.is_mapping()) return Expected("a mapping with a 'reason'", node);
  ASSAY_RETURN_IF_ERROR(ReadFields(
      node,
      {{"reason", [&](const Node& value) { return ReadText(value, *selector.mutable_reason()); }},
       {"devices",
        [&](const Node& value) {
          return ReadWords(value, ParseCaseDevice, *selector.mutable_devices());
        }},
       {"modes",
        [&](const Node& value) { return ReadWords(value, ParseMode, *selector.mutable_modes()); }},
       {"dtypes",
        [&](const Node& value) {
          return ReadWords(value, ParseDType, *selector.mutable_dtypes());
        }},
       {"check", [&](const Node& value) {
          return takes_check ? ReadText(value, *selector.mutable_check())
                             : value.Error("'check' is for 'xfail' only");
        }}}));
  return selector.reason().empty() ? node.Error("a 'reason' is required") : absl::OkStatus();
}

}  // namespace

absl::Status ReadAttr(const Node& node, v1::Attr& attr) {
  if (node.is_list()) return ReadAttrList(node, attr);
  if (const Node* each = node.Find("each"); each != nullptr && node.entries.size() == 1) {
    if (each->items.empty()) return Expected("a list of values", *each);
    return ReadEach(*each, [&](const Node& value) {
      if (value.is_mapping()) return Expected("a number, text or a list of numbers", value);
      return ReadAttr(value, *attr.mutable_each()->add_values());
    });
  }
  if (!node.is_scalar())
    return Expected("a number, text, a list of numbers or {each: [...]}", node);
  const bool all_digits = !node.text.empty() && std::ranges::all_of(node.text, absl::ascii_isdigit);
  if (node.quoted || !(all_digits || ParseReal(node.text) || ParseBoolean(node.text))) {
    attr.set_text(node.text);
    return absl::OkStatus();
  }
  ASSAY_ASSIGN_OR_RETURN(const v1::Scalar scalar, ReadScalar(node));
  if (scalar.has_integer()) {
    attr.set_integer(scalar.integer());
  } else {
    attr.set_real(scalar.real());
  }
  return absl::OkStatus();
}

absl::Status ReadTolerance(const Node& node, v1::Tolerance& tolerance) {
  using Fixed = v1::Tolerance::Fixed;
  if (node.entries.empty()) {
    if (!node.is_scalar() || ParseReal(node.text)) {
      return Expected("{rtol, atol}, {compute}, 'exact' or 'torch'", node);
    }
    ASSAY_ASSIGN_OR_RETURN(const int preset,
                           ReadChoice(node, "tolerance", {"exact", "torch", "ignore"}));
    tolerance.set_preset(static_cast<v1::Tolerance::Preset>(v1::Tolerance::PRESET_EXACT + preset));
    return absl::OkStatus();
  }
  ASSAY_RETURN_IF_ERROR(ReadFields(
      node, {{"rtol",
              [&](const Node& value) {
                return Set(ReadBound(value), *tolerance.mutable_fixed(), &Fixed::set_rtol);
              }},
             {"atol",
              [&](const Node& value) {
                return Set(ReadBound(value), *tolerance.mutable_fixed(), &Fixed::set_atol);
              }},
             {"compute", [&](const Node& value) {
                return Set(ReadWord(value, ParseCompute), tolerance, &v1::Tolerance::set_compute);
              }}}));
  if (tolerance.has_compute() && node.entries.size() > 1) {
    return node.Error("a tolerance is {{rtol, atol}} or {{compute}}, not both");
  }
  return absl::OkStatus();
}

absl::Status ReadSelectors(const Node& node, bool takes_check,
                           google::protobuf::RepeatedPtrField<v1::Selector>& selectors) {
  return ReadEach(
      node, [&](const Node& item) { return ReadSelector(item, takes_check, *selectors.Add()); });
}

absl::Status ReadLayouts(const Node& node, v1::KernelTest& test) {
  return ReadOneOrMore(node, [&](const Node& item) {
    ASSAY_ASSIGN_OR_RETURN(const std::vector<v1::Layout> layouts, ReadWord(item, ParseLayouts));
    for (const v1::Layout layout : layouts) {
      if (std::ranges::count(test.layouts(), layout) == 0) test.add_layouts(layout);
    }
    return absl::OkStatus();
  });
}

absl::Status ReadName(const Node& node, std::string& name) {
  ASSAY_RETURN_IF_ERROR(ReadText(node, name));
  if (name.find('/') == std::string::npos) return absl::OkStatus();
  return node.Error("the name {} has a '/', which separates the parts of a case's name",
                    Quoted(name));
}

absl::Status ReadOneOrMore(const Node& node, NodeReader read) {
  if (node.is_list() && node.items.empty()) {
    return node.Error("the list is empty; leave the key out for its default");
  }
  return ReadEach(node, read);
}

}  // namespace assay::client
