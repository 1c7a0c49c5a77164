// As many trivial tests as the variable TESTS says. The first of each process prints "first".
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

namespace {

class Trivial : public testing::TestWithParam<int> {};

TEST_P(Trivial, Passes) {
  static bool is_first = true;
  if (std::exchange(is_first, false)) std::puts("first");
  EXPECT_GE(GetParam(), 0);
}

int TestCount() {
  const char* count = std::getenv("TESTS");
  return count == nullptr ? 1 : std::stoi(count);
}

INSTANTIATE_TEST_SUITE_P(Many, Trivial, testing::Range(0, TestCount()));

}  // namespace
