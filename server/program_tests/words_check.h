// Checks the arguments and variables that a caller gives to a program.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_WORDS_CHECK_H_
#define ASSAY_SERVER_PROGRAM_TESTS_WORDS_CHECK_H_

#include <string>

#include "assay/v1/suite.pb.h"
#include "base/status.h"

namespace assay::program_tests {

// An error starts with the name of the field.
absl::Status CheckWords(const google::protobuf::RepeatedPtrField<std::string>& args,
                        const google::protobuf::Map<std::string, std::string>& env);

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_WORDS_CHECK_H_
