// Gives every test of a batch its verdict, whatever the program does.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_BATCH_RUN_H_
#define ASSAY_SERVER_PROGRAM_TESTS_BATCH_RUN_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "server/program_tests/program_driver.h"

namespace assay::program_tests {

struct TestVerdict {
  std::string test;
  // Holds only what the run found, not the fields that name the case.
  v1::CaseResult result = {};
  // The earlier tests that it takes to make it fail.
  std::vector<std::string> poisoned_by = {};
  // It carries a failure outside any test, which no `xfail` of its own excuses.
  bool program_failed = false;
};

// What a batch keeps from one turn to the next.
struct BatchProgress {
  // The tests of the last process, in order, and those of them whose failure is yet to be
  // explained.
  std::vector<std::string> ran;
  std::vector<TestVerdict> failures;
  // For each time that the first of `failures` was run again, whether it failed.
  std::vector<bool> findings;
  std::string last_source;
  size_t tests_at_once = SIZE_MAX;
  int faults = 0;
};

struct BatchTurn {
  std::function<void(TestVerdict)> emit;
  // Asked between tests, once the turn has lasted a while.
  std::function<bool()> should_yield;
  // A failure ends its process, so that it is emitted soon.
  bool fail_fast = false;
};

// `tests` are those with no verdict yet. Some stay without one if the batch yields or a stop is
// requested.
void RunBatch(ProgramDriver& driver, std::vector<std::string> tests, BatchProgress& progress,
              const BatchTurn& turn);

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_BATCH_RUN_H_
