// Where GoogleTest says that an assertion failed.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_GTEST_LOCATION_H_
#define ASSAY_SERVER_PROGRAM_TESTS_GTEST_LOCATION_H_

#include <absl/strings/numbers.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "base/text.h"
#include "server/program_tests/outcome.h"

namespace assay::program_tests {

// From "file:line" or "unknown file".
inline v1::Assertion AssertionAt(std::string_view location) {
  v1::Assertion assertion;
  const size_t colon = location.rfind(':');
  if (int line = 0; colon != std::string_view::npos &&
                    absl::SimpleAtoi(std::string(location.substr(colon + 1)), &line)) {
    assertion.set_file(Printable(location.substr(0, std::min(colon, kMostAssertionBytes))));
    assertion.set_line(line);
  }
  return assertion;
}

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_GTEST_LOCATION_H_
