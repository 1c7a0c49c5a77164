// What makes a GoogleTestProgram well-formed, and which of its arguments assay overrules.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_GTEST_PROGRAM_SPEC_H_
#define ASSAY_SERVER_PROGRAM_TESTS_GTEST_PROGRAM_SPEC_H_

#include <string_view>

#include "assay/v1/suite.pb.h"
#include "base/status.h"
#include "server/workload/files.h"

namespace assay::program_tests {

// An error starts with the name of the field.
absl::Status ValidateProgram(const v1::GoogleTestProgram& program, Files& files);

// Whether `argument` is a flag of GoogleTest's that would get in the way of following the tests.
bool IsOverruled(std::string_view argument);

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_GTEST_PROGRAM_SPEC_H_
