// Runs some tests of a GoogleTest program in one process, and follows it to its end.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_GTEST_FOLLOW_H_
#define ASSAY_SERVER_PROGRAM_TESTS_GTEST_FOLLOW_H_

#include <stop_token>

#include "server/program_tests/adapter.h"
#include "server/program_tests/gtest/filter.h"
#include "server/program_tests/gtest/staged_program.h"

namespace assay::program_tests {

// As `Program::Run`.
absl::Status FollowTests(const StagedProgram& program, const TestFilter& filter,
                         const ProcessOrder& order, const OutcomeSink& sink,
                         const std::stop_token& stop);

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_GTEST_FOLLOW_H_
