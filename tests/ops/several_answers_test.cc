// Operators with several right answers pass each of them, and nothing else.
#include "server/ops/sweep/values.h"
#include "tests/ops/evaluate.h"
#include "tests/support/status_matchers.h"

namespace assay::ops {
namespace {

bool Accepts(std::string_view op, const Reals& row, const Attrs& attrs,
             const std::vector<Reals>& got) {
  const Example example =
      FromLiterals(op, {{{DType::kFloat32, {1, std::ssize(row)}}, row}}, attrs).value();
  std::vector<Input> outputs;
  outputs.reserve(got.size());
  for (size_t i = 0; i < got.size(); ++i)
    outputs.push_back(HeldInput({example.call.outputs[i], got[i]}));
  const std::vector<Expected> nearest = Evaluate(example, outputs);
  return nearest[0].CountMismatches(got[0]) + nearest[1].CountMismatches(got[1]) == 0;
}

TEST(SeveralAnswers, TopKTakesTiesInAnyOrder) {
  const Reals x = {5, kNan, 5, 1, 5};
  Attrs attrs = {{"k", int64_t{3}}};
  EXPECT_TRUE(Accepts("topk", x, attrs, {{kNan, 5, 5}, {1, 0, 2}}));
  EXPECT_TRUE(Accepts("topk", x, attrs, {{kNan, 5, 5}, {1, 4, 0}}));
  EXPECT_FALSE(Accepts("topk", x, attrs, {{kNan, 5, 5}, {1, 4, 4}}));
  EXPECT_FALSE(Accepts("topk", x, attrs, {{kNan, 5, 5}, {1, 3, 0}}));
  EXPECT_FALSE(Accepts("topk", x, attrs, {{kNan, 5, 5}, {1, -1, 0}}));
  EXPECT_FALSE(Accepts("topk", x, attrs, {{5, 5, kNan}, {0, 2, 1}}));
  attrs["sorted"] = int64_t{0};
  EXPECT_TRUE(Accepts("topk", x, attrs, {{5, 5, kNan}, {0, 2, 1}}));
  EXPECT_FALSE(Accepts("topk", x, attrs, {{5, 5, 5}, {0, 2, 4}}));
}

TEST(SeveralAnswers, RoutingTakesANearTieEitherWay) {
  const Reals logits = {1e-9, 0, -100};
  const Attrs attrs = {{"k", int64_t{1}}};
  EXPECT_TRUE(Accepts("topk_softmax", logits, attrs, {{0.5}, {0}}));
  EXPECT_TRUE(Accepts("topk_softmax", logits, attrs, {{0.5}, {1}}));
  EXPECT_FALSE(Accepts("topk_softmax", logits, attrs, {{0.5}, {2}}));
  EXPECT_FALSE(Accepts("topk_softmax", logits, attrs, {{1}, {0}}));
  EXPECT_FALSE(Accepts("topk_softmax", {1e-3, 0}, attrs, {{0.49975}, {1}}));
}

TEST(SeveralAnswers, QuantizingMayRoundATieEitherWayButNotTruncate) {
  const Reals x = {127, 2.5, -2.75};
  const Attrs attrs = {{"to", "int8"}};
  EXPECT_TRUE(Accepts("quantize", x, attrs, {{127, 2, -3}, {1}}));
  EXPECT_TRUE(Accepts("quantize", x, attrs, {{127, 3, -3}, {1}}));
  EXPECT_FALSE(Accepts("quantize", x, attrs, {{127, 2, -2}, {1}}));
  EXPECT_FALSE(Accepts("quantize", x, attrs, {{127, 3, -3}, {127.0 / 128}}));
  EXPECT_TRUE(Accepts("quantize", {0}, attrs, {{0}, {1e-10}}));
  EXPECT_FALSE(Accepts("quantize", {0}, attrs, {{0}, {kNan}}));
}

}  // namespace
}  // namespace assay::ops
