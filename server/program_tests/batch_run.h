// Gives every test of a batch its verdict, whatever the program does.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_BATCH_RUN_H_
#define ASSAY_SERVER_PROGRAM_TESTS_BATCH_RUN_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "server/program_tests/blame.h"
#include "server/program_tests/program_driver.h"

namespace assay::program_tests {

// What a batch keeps from one turn to the next.
struct BatchProgress {
  // The tests of the last process, in order, and those of them whose failure is yet to be
  // explained.
  std::vector<std::string> ran;
  std::vector<TestVerdict> failures;
  // Of those in `ran`.
  std::vector<Leak> leaks;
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
  // How many more may be emitted. A process ends when it has as many, so that they are emitted
  // soon, and none starts when none are left.
  std::function<int64_t()> failures_left;
};

// `tests` are those with no verdict yet. Some stay without one if the batch yields, has no
// failures left, or is stopped.
void RunBatch(ProgramDriver& driver, std::vector<std::string> tests, BatchProgress& progress,
              const BatchTurn& turn);

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_BATCH_RUN_H_
