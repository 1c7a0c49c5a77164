#include "server/program_tests/gtest/filter.h"

#include <absl/strings/str_split.h>
#include <fnmatch.h>
#include <gtest/gtest.h>

#include <algorithm>

namespace assay::program_tests {
namespace {

TEST(TestFilterTest, PicksEverySubsetExactly) {
  const std::vector<std::string> listed = {"A.x",  "A.x1",  "A.x10", "A.x2",
                                           "AB.x", "B/0.y", "B/1.y"};
  const TestFilter filter(listed);
  for (unsigned subset = 1; subset < 1U << listed.size(); ++subset) {
    std::vector<std::string> wanted;
    for (size_t i = 0; i < listed.size(); ++i) {
      if ((subset >> i & 1) != 0) wanted.push_back(listed[i]);
    }
    const std::vector<std::string> patterns = absl::StrSplit(filter.For(wanted), ':');
    std::vector<std::string> picked;
    std::ranges::copy_if(listed, std::back_inserter(picked), [&](const std::string& name) {
      return std::ranges::any_of(patterns, [&](const std::string& pattern) {
        return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
      });
    });
    EXPECT_EQ(picked, wanted);
  }
}

TEST(TestFilterTest, StaysShortForALongRunOfTests) {
  std::vector<std::string> listed(20'000);
  for (size_t i = 0; i < listed.size(); ++i) listed[i] = "Many/Trivial.Passes/" + std::to_string(i);
  EXPECT_LT(TestFilter(listed).For(std::span(listed).subspan(12'345, 2'500)).size(), 2'000);
}

}  // namespace
}  // namespace assay::program_tests
