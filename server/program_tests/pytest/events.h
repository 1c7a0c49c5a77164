// What a process of pytest's tells the daemon. runner/python/assay_pytest/ writes these.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_PYTEST_EVENTS_H_
#define ASSAY_SERVER_PROGRAM_TESTS_PYTEST_EVENTS_H_

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "server/program_tests/outcome.h"

namespace assay::program_tests::pytest {

// It is in this file or folder from now on; in none if that is empty.
struct Collecting {
  std::string file;
};

struct ListedTest {
  std::string name;
  std::string file;
};
using ListedTests = std::vector<ListedTest>;

// It has collected. Only a session that listed its tests fills this in.
struct Ready {
  // What the collection does that no fork survives, such as "starts CUDA".
  std::string why_no_forks = {};
  int64_t most_failures = 0;
  std::vector<std::string> notes = {};
  bool needs_one_process = false;
};

// A fixture of a class, a module or the session has been set up, or is about to be torn down.
struct SharedFixture {};

// It waits for an answer to this.
struct Finished {
  // Without a name, and without what the test printed.
  TestOutcome outcome;
  // No more tests must run in this process.
  bool ends_process;
};

// No event of the process's own: it has ended, or was ended.
struct Ended {
  CheckId check;
  // Such as "exited with status 0", and where it was if that is known.
  std::string message;
  // Python's, if it crashed or hung.
  std::string stack = {};
};

using Event = std::variant<Collecting, ListedTests, Ready, SharedFixture, Finished, Ended>;

// Nothing if the line is not an event.
std::optional<Event> ParseEvent(std::string_view line);

}  // namespace assay::program_tests::pytest

#endif  // ASSAY_SERVER_PROGRAM_TESTS_PYTEST_EVENTS_H_
