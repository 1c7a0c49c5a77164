#include "client/suite/yaml/fields.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cmath>

#include "client/suite/spelling_hints.h"

namespace assay::client {
namespace {

absl::Status NotANumber(std::string_view wanted, const Node& node) {
  const std::string& text = node.text;
  if (text.size() > 1 && text[0] == '0' && std::ranges::all_of(text, absl::ascii_isdigit)) {
    return node.Error(
        "{} is ambiguous: write a number without leading zeros, and without commas in it",
        Quoted(text));
  }
  return Expected(wanted, node);
}

}  // namespace

absl::Status Expected(std::string_view wanted, const Node& found) {
  std::string description = "nothing";
  if (found.is_scalar()) description = Quoted(found.text);
  if (found.is_list()) description = fmt::format("a list of {}", found.items.size());
  if (found.is_mapping()) description = "a mapping";
  return found.Error("expected {}, but found {}", wanted, description);
}

absl::Status CheckKeys(const Node& node, std::span<const std::string_view> known) {
  if (!node.is_mapping()) {
    return Expected(fmt::format("a mapping with keys such as '{}'", known.front()), node);
  }
  for (const auto& [key, value] : node.entries) {
    if (std::ranges::find(known, key->text) != known.end()) continue;
    if (value->is_null() && key->text.find(':') != std::string::npos) {
      return key->Error("{} needs a space after its colon", Quoted(key->text));
    }
    if (value->is_null() && key->text.ends_with(')')) {
      return key->Error("a list takes square brackets, not round ones");
    }
    if (key->text.find("\xc2\xa0") != std::string::npos) {
      return key->Error("{} has a no-break space (U+00A0)", Quoted(key->text));
    }
    return key->Blame(UnknownWord("key", key->text, known));
  }
  return absl::OkStatus();
}

absl::Status ReadFields(const Node& node, std::initializer_list<Field> fields) {
  std::vector<std::string_view> known;
  for (const Field& field : fields) known.push_back(field.key);
  ASSAY_RETURN_IF_ERROR(CheckKeys(node, known));
  for (const Field& field : fields) {
    if (const Node* value = node.Find(field.key)) ASSAY_RETURN_IF_ERROR(field.read(*value));
  }
  return absl::OkStatus();
}

absl::Status ReadEach(const Node& node, NodeReader read) {
  if (!node.is_list()) return read(node);
  for (const Node* item : node.items) ASSAY_RETURN_IF_ERROR(read(*item));
  return absl::OkStatus();
}

absl::Status ReadText(const Node& node, std::string& text) {
  if (node.text.empty()) return Expected("text", node);
  text = node.text;
  return absl::OkStatus();
}

absl::Status ReadTexts(const Node& node, std::vector<std::string>& texts) {
  return ReadEach(node, [&](const Node& item) { return ReadText(item, texts.emplace_back()); });
}

absl::Status ReadAssignments(const Node& node, std::vector<std::string>& assignments) {
  if (!node.is_mapping()) return ReadTexts(node, assignments);
  for (const auto& [key, value] : node.entries) {
    if (!value->is_scalar() && !value->is_null()) return Expected("text", *value);
    assignments.push_back(value->is_null() ? key->text : key->text + "=" + value->text);
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> ReadBoolean(const Node& node) {
  if (const std::optional<bool> value = ParseBoolean(node.text)) return *value;
  if (node.text == "0" || node.text == "1") return node.text == "1";
  return Expected("true or false", node);
}

absl::StatusOr<double> ReadFinite(const Node& node) {
  const std::optional<double> value = ParseReal(node.text);
  if (!value || !std::isfinite(*value)) return NotANumber("a finite number", node);
  return *value;
}

absl::StatusOr<WideInteger> ReadInteger(const Node& node, WideInteger least, WideInteger greatest) {
  std::optional<WideInteger> value = ParseInteger(node.text);
  if (!value) {  // Such as "1e6", where the double is exact.
    const double real = ParseReal(node.text).value_or(NAN);
    if (std::abs(real) < 0x1p53 && real == std::trunc(real)) value = static_cast<int64_t>(real);
  }
  if (value && *value >= least && *value <= greatest) return *value;
  return NotANumber(fmt::format("a whole number from {} to {}", least, greatest), node);
}

absl::StatusOr<v1::Scalar> ReadScalar(const Node& node) {
  v1::Scalar scalar;
  const std::optional<WideInteger> integer = ParseInteger(node.text);
  if (integer && *integer >= INT64_MIN && *integer <= INT64_MAX) {
    scalar.set_integer(static_cast<int64_t>(*integer));
  } else if (const std::optional<double> real = ParseReal(node.text)) {
    if (integer || node.text.find_first_not_of("+-_0123456789") == std::string::npos) {
      return node.Error("{} does not fit int64; for a floating value, add '.0'", Quoted(node.text));
    }
    scalar.set_real(*real);
  } else if (const std::optional<bool> boolean = ParseBoolean(node.text)) {
    scalar.set_integer(*boolean ? 1 : 0);
  } else if (const auto complex = ParseComplex(node.text)) {
    scalar.mutable_complex()->set_real(complex->real());
    scalar.mutable_complex()->set_imag(complex->imag());
  } else {
    return NotANumber("a number", node);
  }
  return scalar;
}

absl::Status CheckPair(const Node& node, std::string_view form) {
  return node.items.size() == 2 ? absl::OkStatus() : Expected(form, node);
}

absl::StatusOr<int> ReadChoice(const Node& node, std::string_view what,
                               std::initializer_list<std::string_view> choices) {
  if (!node.is_scalar()) return Expected("a word", node);
  const auto* const choice = std::ranges::find(choices, absl::AsciiStrToLower(node.text));
  if (choice == choices.end()) return node.Blame(UnknownWord(what, node.text, choices));
  return static_cast<int>(choice - choices.begin());
}

}  // namespace assay::client
