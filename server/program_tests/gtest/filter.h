// Picks some of a program's tests with GoogleTest's filter.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_GTEST_FILTER_H_
#define ASSAY_SERVER_PROGRAM_TESTS_GTEST_FILTER_H_

#include <span>
#include <string>
#include <vector>

namespace assay::program_tests {

class TestFilter {
 public:
  // `listed` are all of the program's tests. With none, every test is named in full.
  explicit TestFilter(std::vector<std::string> listed = {});

  // The value of `--gtest_filter` for `tests`, which are distinct. A pattern such as "A.x/12??"
  // stands for the tests that it matches, if all of those are wanted. That keeps the argument
  // short, and older versions compare each test with each pattern.
  std::string For(std::span<const std::string> tests) const;

 private:
  // By length, and then by name.
  std::vector<std::string> listed_;
};

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_GTEST_FILTER_H_
