#include <gmock/gmock.h>

#include "server/kernel_tests/shrink/explicit_test.h"
#include "tests/kernel_tests/judge/in_process.h"

namespace assay::kernel_tests {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr char kLongInput[] = "shape {extents {size: 1000}}";

TEST(ShrinkTest, FindsTheLeastSizeThatFails) {
  const auto wrong_past_128 = [](ReluCall& call) {
    if (call.out.size() > 128) call.out[128] += 1;
  };
  EXPECT_THAT(Judge(wrong_past_128, kLongInput).shrunk_test(), HasSubstr("[129]"));
}

TEST(ShrinkTest, KeepsToTheCheckThatFailed) {
  const auto two_faults = [](ReluCall& call) {
    (call.out.size() > 40 ? call.out : call.x)[0] += 1;
  };
  EXPECT_THAT(Judge(two_faults, kLongInput).shrunk_test(), HasSubstr("[41]"));
}

TEST(ShrinkTest, WritesOutAFewValues) {
  const std::string shrunk =
      Judge([](ReluCall& call) { call.out[0] += 1; }, kLongInput).shrunk_test();
  EXPECT_THAT(shrunk, HasSubstr("t_shrunk"));
  EXPECT_THAT(shrunk, testing::Not(HasSubstr("seed")));
}

TEST(ShrinkTest, LeavesTheValuesThatATestGivesAlone) {
  const v1::CaseResult result = Judge([](ReluCall& call) { call.out[0] += 1; },
                                      "shape {extents {size: 1}} literal {values {real: 2}}");
  EXPECT_EQ(result.verdict(), v1::VERDICT_FAILED);
  EXPECT_EQ(result.shrunk_test(), "");
}

TEST(ShrinkTest, ResizesEqualExtentsTogetherOrOneAlone) {
  v1::KernelTest test;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(
      R"(inputs {tensors {shape {extents {size: 8} extents {size: 3} extents {size: 8}}}})",
      &test));
  EXPECT_THAT(SizesOf(Resized(test, 8, 2, std::nullopt)), ElementsAre(2, 3, 2));
  EXPECT_THAT(SizesOf(Resized(test, 8, 2, 2)), ElementsAre(8, 3, 2));
}

}  // namespace
}  // namespace assay::kernel_tests
