#include "base/formula.h"

#include <gtest/gtest.h>

#include <string>

namespace assay {
namespace {

absl::StatusOr<int64_t> WithSeven(std::string_view text) {
  return EvaluateFormula(text, [](std::string_view name) -> absl::StatusOr<int64_t> {
    if (name == "N") return 7;
    return absl::NotFoundError("no such dim");
  });
}

TEST(FormulaTest, FollowsTheUsualPrecedenceAndRoundsDown) {
  EXPECT_EQ(WithSeven("1 + N*N").value(), 50);
  EXPECT_EQ(WithSeven("N-2-1").value(), 4);
  EXPECT_EQ(WithSeven("N/2*2").value(), 6);
  EXPECT_EQ(WithSeven("(N+15)/16").value(), 1);
  EXPECT_EQ(WithSeven("(0-N)/2").value(), -4);
}

TEST(FormulaTest, TellsAMistakeFromAValueOutOfRange) {
  for (const char* text : {"", "N+", "(N", "N)", "2N", "N**2", "1.5*N"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(WithSeven(text).status())) << text;
  }
  EXPECT_TRUE(absl::IsInvalidArgument(WithSeven(std::string(100'000, '(')).status()));
  EXPECT_TRUE(absl::IsOutOfRange(WithSeven("1/(N-7)").status()));
  EXPECT_TRUE(absl::IsOutOfRange(WithSeven("N*4611686018427387904").status()));
  EXPECT_TRUE(absl::IsNotFound(WithSeven("M+1").status()));
}

}  // namespace
}  // namespace assay
