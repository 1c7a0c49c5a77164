// As many trivial tests as the variable TESTS says. The first of each process prints "first".
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

namespace {

int NumberIn(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? -1 : std::stoi(text);
}

class Trivial : public testing::TestWithParam<int> {};

TEST_P(Trivial, Passes) {
  static bool is_first = true;
  if (std::exchange(is_first, false)) std::puts("first");
  if (GetParam() == NumberIn("ABORT_IN")) std::abort();
}

// With SCATTER, neighbours share no prefix, so only a long filter can pick some of them.
std::string NameOf(const testing::TestParamInfo<int>& test) {
  const int number = test.param;
  return std::to_string(NumberIn("SCATTER") > 0 ? std::hash<std::string>()(std::to_string(number))
                                                : number);
}

INSTANTIATE_TEST_SUITE_P(Many, Trivial, testing::Range(0, NumberIn("TESTS")), NameOf);

}  // namespace
