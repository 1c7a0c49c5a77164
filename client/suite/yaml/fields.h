// Typed values from a document's nodes. Every error starts with the node's origin.
#ifndef ASSAY_CLIENT_SUITE_YAML_FIELDS_H_
#define ASSAY_CLIENT_SUITE_YAML_FIELDS_H_

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "assay/v1/tensor.pb.h"
#include "base/status.h"
#include "client/suite/yaml/document.h"
#include "client/suite/yaml/numbers.h"

namespace assay::client {

using NodeReader = absl::FunctionRef<absl::Status(const Node&)>;

// Such as "expected a number, but found a list".
absl::Status Expected(std::string_view wanted, const Node& found);

// An error if `node` is no mapping, or has a key that is not in `known`.
absl::Status CheckKeys(const Node& node, std::span<const std::string_view> known);

struct Field {
  std::string_view key;
  NodeReader read;
};
// Checks the keys, then reads those that are there, in the order of `fields`.
absl::Status ReadFields(const Node& node, std::initializer_list<Field> fields);

// Reads each item of a list, or a value that stands alone.
absl::Status ReadEach(const Node& node, NodeReader read);

// Text that is not empty.
absl::Status ReadText(const Node& node, std::string& text);
absl::Status ReadTexts(const Node& node, std::vector<std::string>& texts);

// A list of NAME or NAME=VALUE, or a mapping.
absl::Status ReadAssignments(const Node& node, std::vector<std::string>& assignments);

absl::StatusOr<bool> ReadBoolean(const Node& node);
absl::StatusOr<double> ReadFinite(const Node& node);
absl::StatusOr<WideInteger> ReadInteger(const Node& node, WideInteger least, WideInteger greatest);
// An integer, a boolean, a real or a complex number.
absl::StatusOr<v1::Scalar> ReadScalar(const Node& node);

// An error unless `node` is a list of two. `form` is such as "[low, high]".
absl::Status CheckPair(const Node& node, std::string_view form);

// A word for one of the parsers in spellings.h.
template <typename T>
absl::StatusOr<T> ReadWord(const Node& node, absl::StatusOr<T> (*parse)(std::string_view)) {
  if (!node.is_scalar()) return Expected("a word", node);
  absl::StatusOr<T> word = parse(node.text);
  if (!word.ok()) return node.Blame(word.status());
  return word;
}

// The position in `choices` of the word, in any case.
absl::StatusOr<int> ReadChoice(const Node& node, std::string_view what,
                               std::initializer_list<std::string_view> choices);

// Passes a value that was read to a message's setter.
template <typename T, typename Message, typename Value>
absl::Status Set(const absl::StatusOr<T>& value, Message& message, void (Message::*set)(Value)) {
  if (value.ok()) (message.*set)(static_cast<Value>(*value));
  return value.status();
}

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_YAML_FIELDS_H_
