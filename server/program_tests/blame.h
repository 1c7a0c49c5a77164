// Finds the cause of a test's failure by running it again: alone, and after earlier tests.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_BLAME_H_
#define ASSAY_SERVER_PROGRAM_TESTS_BLAME_H_

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "server/program_tests/adapter.h"

namespace assay::program_tests {

using Tests = std::vector<std::string>;

struct Leak {
  std::string test;
  std::string modes;
};

struct Suspects {
  // The tests that ran before it in its process.
  std::span<const std::string> earlier;
  // Those of that process, in order.
  std::span<const Leak> leaks;
  // The test that was last found to poison another. It is updated.
  std::string& last_source;
  ProgramTraits traits;
};

// Whether the test fails in a new process that runs `earlier` first. Under a variation, whether it
// does anything but pass.
using Rerun = std::function<absl::StatusOr<bool>(std::span<const std::string> earlier, Variation)>;

// Adds the cause to a failed `verdict`, or makes it flaky. Given the same answers, it makes the
// same calls. An error is one of `fails_after`, and changes nothing.
absl::Status Blame(const Suspects& suspects, const Rerun& fails_after, TestVerdict& verdict);

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_BLAME_H_
