// Cuts a program's tests into those that share a process.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_BATCHING_H_
#define ASSAY_SERVER_PROGRAM_TESTS_BATCHING_H_

#include <string>
#include <vector>

#include "server/program_tests/adapter.h"

namespace assay::program_tests {

// Each part keeps the order of `tests`, and has at most `most_tests`. It has more only to hold
// a whole file, or all tests of a program that keeps leaks, and never if `most_tests` is 1.
std::vector<std::vector<std::string>> CutIntoProcesses(const Program& program,
                                                       const std::vector<std::string>& tests,
                                                       size_t most_tests);

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_BATCHING_H_
