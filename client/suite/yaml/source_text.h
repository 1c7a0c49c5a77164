// What yaml-cpp gets wrong or leaves unsaid about a file's text.
#ifndef ASSAY_CLIENT_SUITE_YAML_SOURCE_TEXT_H_
#define ASSAY_CLIENT_SUITE_YAML_SOURCE_TEXT_H_

#include <string>
#include <string_view>

namespace assay::client {

// The same YAML with the same line numbers, in a form that yaml-cpp reads rightly.
std::string RepairSource(std::string_view bytes);

// yaml-cpp's `message` about a line, which counts from 0, with the likely cause or else the line.
std::string ExplainSyntaxError(std::string_view bytes, int line, std::string_view message);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_YAML_SOURCE_TEXT_H_
