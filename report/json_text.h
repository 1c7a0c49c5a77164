// Messages and strings as JSON text.
#ifndef ASSAY_REPORT_JSON_TEXT_H_
#define ASSAY_REPORT_JSON_TEXT_H_

#include <google/protobuf/message.h>

#include <string>
#include <string_view>
#include <vector>

namespace assay {

// Protobuf's JSON mapping on one line, with the .proto's field names and every zero value. It
// covers the kinds of field that a report has. Protobuf 3.21's own printer takes longer over a
// result than the daemon takes to judge it.
std::string ToJson(const google::protobuf::Message& message);

// Of items that are JSON already.
std::string JsonList(const std::vector<std::string>& items);

// Printable, and in quotes.
std::string JsonString(std::string_view text);

}  // namespace assay

#endif  // ASSAY_REPORT_JSON_TEXT_H_
