#include "base/text.h"

#include <gtest/gtest.h>

#include <array>

namespace assay {
namespace {

TEST(PrintableTest, KeepsTextAndEscapesTheRest) {
  EXPECT_EQ(Printable("naïve ✓ 😀\n\t"), "naïve ✓ 😀\n\t");
  EXPECT_EQ(Printable(std::string("\x1b[2J\0\r", 6)), "\\x1b[2J\\x00\\x0d");
  EXPECT_EQ(Printable("\xff\xc0\xaf\xe2\x9c"), "\\xff\\xc0\\xaf\\xe2\\x9c");
  EXPECT_EQ(Printable("\xc2\x9b\xed\xa0\x80"), "\\xc2\\x9b\\xed\\xa0\\x80");
}

TEST(ShellQuoteTest, QuotesOnlyWhatNeedsIt) {
  EXPECT_EQ(ShellQuote("a/b.yaml"), "a/b.yaml");
  EXPECT_EQ(ShellQuote(""), "''");
  EXPECT_EQ(ShellQuote("it's $HOME"), "'it'\\''s $HOME'");
}

TEST(NumberTextTest, GroupsAndScales) {
  EXPECT_EQ(Grouped(-123456), "-123,456");
  EXPECT_EQ(Counted(1, "case"), "1 case");
  EXPECT_EQ(BytesText(3 << 29), "1.5 GiB");
}

TEST(NearestTest, FindsTheFewestEdits) {
  constexpr std::array<std::string_view, 3> kKeys = {"dtypes", "devices", "dims"};
  EXPECT_EQ(Nearest("dtype", kKeys), "dtypes");
  EXPECT_EQ(Nearest("devcies", kKeys), "devices");
}

TEST(NearestTest, SuggestsOnlyWhatIsClose) {
  constexpr std::array<std::string_view, 7> kWords = {"axis",    "relu",    "int8", "float16",
                                                      "float32", "epsilon", "run"};
  for (const char* far : {"dim", "rope", "fp8", "float8", "int4", ""})
    EXPECT_EQ(Nearest(far, kWords), "") << far;
  EXPECT_EQ(Nearest("eps", kWords), "epsilon");
  EXPECT_EQ(Nearest("rnu", kWords), "run");
  EXPECT_EQ(Nearest("ReLU", kWords), "relu");
  EXPECT_EQ(Nearest("float23", kWords), "float32");
}

}  // namespace
}  // namespace assay
