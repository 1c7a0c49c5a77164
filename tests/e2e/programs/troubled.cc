// A GoogleTest program with one of each kind of trouble. TROUBLE picks what else goes wrong.
#include <gtest/gtest.h>
#include <unistd.h>

#include <cfenv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

namespace {

bool Wants(const std::string& trouble) {
  const char* wanted = std::getenv("TROUBLE");
  return wanted != nullptr &&
         ("," + std::string(wanted) + ",").find("," + trouble + ",") != std::string::npos;
}

TEST(Mixed, PassesFirst) { std::cout << "no newline"; }
TEST(Mixed, Fails) { EXPECT_EQ(1 + 1, 3) << "bad \xff sum"; }
TEST(Mixed, Crashes) { raise(SIGSEGV); }
TEST(Mixed, PassesSecond) {}
TEST(Mixed, Hangs) { pause(); }
TEST(Mixed, Exits) { std::exit(0); }
TEST(Mixed, Skips) { GTEST_SKIP() << "not today"; }
TEST(Mixed, DISABLED_Rests) { FAIL(); }
TEST(Mixed, PassesThird) {}
TEST(Mixed, LeaksAMode) { std::fesetround(FE_UPWARD); }
TEST(Mixed, PassesFourth) {}
TEST(Mixed, NeedsTheMode) { EXPECT_EQ(std::fegetround(), FE_TONEAREST); }
TEST(Mixed, PassesLast) {}

// The stand-in for compute-sanitizer prints nothing for a program, so these do.
TEST(Sanitized, HasAFinding) { std::cout << "========= Invalid __global__ read of size 4\n"; }
TEST(Sanitized, IsNotTracked) { std::cout << "========= Internal Sanitizer Error: no memory\n"; }

TEST(Plain, One) {}
TEST(Plain, Two) { EXPECT_DEATH(std::abort(), ""); }

class Fixture : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    if (Wants("set_up_crash")) std::abort();
    ASSERT_FALSE(Wants("set_up"));
  }
  static void TearDownTestSuite() { EXPECT_FALSE(Wants("tear_down")); }
};
TEST_F(Fixture, One) {}
TEST_F(Fixture, Two) {}

class Sizes : public testing::TestWithParam<int> {};
TEST_P(Sizes, ArePositive) { EXPECT_GT(GetParam(), 0); }
INSTANTIATE_TEST_SUITE_P(Some, Sizes, testing::Values(1, 0));

// Fails while the file that MARK names is missing, and makes it.
TEST(Host, FailsOnce) {
  const bool marked = access(std::getenv("MARK"), F_OK) == 0;
  std::ofstream(std::getenv("MARK")) << "here";
  EXPECT_TRUE(marked);
}

// Slow while the file that MARK names is missing.
class Slow : public testing::TestWithParam<int> {};
TEST_P(Slow, Dawdles) {
  const char* mark = std::getenv("MARK");
  if (mark != nullptr && access(mark, F_OK) != 0) usleep(500'000);
}
INSTANTIATE_TEST_SUITE_P(Many, Slow, testing::Range(0, 200));

TEST(Host, ReadsItsData) {
  std::string word;
  std::ifstream("data/word.txt") >> word;
  EXPECT_EQ(word, std::getenv("WORD"));
  EXPECT_TRUE(std::ofstream("scratch.txt") << word);
}

TEST(Muted, Closes) { ASSERT_NE(std::freopen("/dev/null", "w", stdout), nullptr); }
TEST(Muted, Fails) { FAIL() << "unheard"; }

class Everything : public testing::Environment {
  void SetUp() override {
    ASSERT_FALSE(Wants("environment"));
    if (Wants("no_gpu")) GTEST_SKIP() << "no GPU";
  }
  void TearDown() override { ASSERT_FALSE(Wants("last_words")) << "the end"; }
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  testing::AddGlobalTestEnvironment(new Everything);
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  if (Wants("silence")) delete listeners.Release(listeners.default_result_printer());
  const int status = RUN_ALL_TESTS();
  if (Wants("last_crash") && !testing::GTEST_FLAG(list_tests)) raise(SIGSEGV);
  return Wants("status") ? 7 : status;
}
