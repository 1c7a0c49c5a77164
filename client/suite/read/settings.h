// The smaller keys of a test: attributes, tolerances, lists of words, and selectors.
#ifndef ASSAY_CLIENT_SUITE_READ_SETTINGS_H_
#define ASSAY_CLIENT_SUITE_READ_SETTINGS_H_

#include <algorithm>
#include <string>
#include <string_view>

#include "assay/v1/suite.pb.h"
#include "client/suite/yaml/fields.h"

namespace assay::client {

absl::Status ReadAttr(const Node& node, v1::Attr& attr);

absl::Status ReadTolerance(const Node& node, v1::Tolerance& tolerance);

// `skip`, or with `takes_check`, `xfail`.
absl::Status ReadSelectors(const Node& node, bool takes_check,
                           google::protobuf::RepeatedPtrField<v1::Selector>& selectors);

absl::Status ReadLayouts(const Node& node, v1::KernelTest& test);

// The name of a suite or a test.
absl::Status ReadName(const Node& node, std::string& name);

// Like `ReadEach`, but refuses an empty list, which would silently stand for the default.
absl::Status ReadOneOrMore(const Node& node, NodeReader read);

// Two spellings of one word count once.
template <typename T, typename Repeated>
absl::Status ReadWords(const Node& node, absl::StatusOr<T> (*parse)(std::string_view),
                       Repeated& words) {
  return ReadOneOrMore(node, [&](const Node& item) {
    ASSAY_ASSIGN_OR_RETURN(T word, ReadWord(item, parse));
    if (std::find(words.begin(), words.end(), word) == words.end()) *words.Add() = std::move(word);
    return absl::OkStatus();
  });
}

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_READ_SETTINGS_H_
