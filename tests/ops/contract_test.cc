// What every operator in the list must do.
#include <regex>
#include <set>

#include "server/ops/rules/rules.h"
#include "server/ops/sweep/shapes.h"
#include "tests/ops/evaluate.h"
#include "tests/support/status_matchers.h"

namespace assay::ops {
namespace {

class EveryOperator : public testing::TestWithParam<std::string> {
 protected:
  const Operator& op() const { return *FindOperator(GetParam()); }
};

std::vector<std::string> OperatorNames() {
  std::vector<std::string> names;
  for (const Operator& op : AllOperators()) names.push_back(op.name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(, EveryOperator, testing::ValuesIn(OperatorNames()),
                         [](const auto& test) { return test.param; });

bool OutgrowsAGrid(const Variant& variant) {
  return !variant.inputs.empty() && variant.inputs[0].type.elements() == kPastCappedGrid;
}

TEST(ElementwiseOperators, OutgrowACappedGridInEachGpuFloat) {
  for (const char* name : {"relu", "gelu", "silu_grad", "add", "cast"}) {
    for (const DType dtype : {DType::kFloat16, DType::kBFloat16, DType::kFloat32}) {
      const auto variants = Sweep(*FindOperator(name), dtype).value();
      EXPECT_TRUE(std::ranges::any_of(variants, OutgrowsAGrid)) << name << " " << Name(dtype);
    }
  }
}

TEST_P(EveryOperator, IsComplete) {
  EXPECT_EQ(std::ranges::count(OperatorNames(), op().name), 1);
  EXPECT_FALSE(op().summary.empty() || op().bound.empty() || op().dtypes.empty());
  EXPECT_EQ(!!op().reference + !!op().law + !!op().nearest_answer, 1);
  EXPECT_TRUE(op().gradient.empty() || FindOperator(op().gradient) != nullptr);
}

TEST_P(EveryOperator, SweepsDistinctValidCallsWithinTheBudget) {
  const std::regex word("[A-Za-z0-9_=,.+-]+");
  for (const DType dtype : op().dtypes) {
    ASSERT_OK_AND_ASSIGN(const auto variants, Sweep(op(), dtype));
    std::set<std::string> names;
    std::set<int64_t> sizes;
    for (const Variant& variant : variants) {
      EXPECT_TRUE(names.insert(variant.name).second) << variant.name;
      EXPECT_TRUE(std::regex_match(variant.name, word)) << variant.name;
      const Call call = ResolvedCall(op(), dtype, variant);
      EXPECT_EQ(call.attrs.size(), op().attrs.size()) << variant.name;
      EXPECT_LE(op().flops ? op().flops(call) : 0, 4.5e9) << variant.name;
      sizes.insert(LargestTensor(call));
    }
    // Some operators take pairs, or offsets with one more at the end.
    EXPECT_LE(*sizes.begin(), 2) << Name(dtype);
    EXPECT_GT(*sizes.rbegin(), 65'536) << Name(dtype);
    EXPECT_LT(*sizes.rbegin(), 4'500'000) << Name(dtype);
    EXPECT_LE(std::ranges::count_if(variants, OutgrowsAGrid), 2) << Name(dtype);
  }
}

TEST_P(EveryOperator, LargeCasesPassTwoToThe31) {
  for (const DType dtype : op().dtypes) {
    for (const Variant& variant : op().large ? op().large(dtype, {}) : std::vector<Variant>{}) {
      EXPECT_GT(LargestTensor(ResolvedCall(op(), dtype, variant)), int64_t{1} << 31);
    }
  }
}

// As at submission, when only the inputs that a suite writes out are known.
TEST_P(EveryOperator, AcceptsValuesBesideOnesThatAreNotYetKnown) {
  if (!op().check_values) return;
  const DType dtype = op().dtypes.back();
  for (const Variant& variant : CheapSweep(op(), dtype)) {
    ASSERT_OK_AND_ASSIGN(const Example example, FromVariant(op(), dtype, variant));
    for (size_t unknown = 0; unknown < example.inputs.size(); ++unknown) {
      std::vector<Input> inputs = example.inputs;
      inputs[unknown] = Input::Viewing({inputs[unknown].type().dtype, {0}}, nullptr);
      EXPECT_OK(op().check_values(example.call, inputs)) << variant.name;
    }
  }
}

struct Tally {
  int64_t elements = 0;
  int64_t unbounded = 0;
  int nonzero_outputs = 0;
  int zeros_accepted = 0;

  void Add(const Expected& output) {
    elements += std::ssize(output.bounds);
    unbounded += output.CountUnbounded();
    const Reals zeros(output.values.size());
    if (output.values == zeros || IsComplex(output.dtype)) return;
    ++nonzero_outputs;
    zeros_accepted += output.CountMismatches(zeros) == 0 ? 1 : 0;
  }
};

// Such a query is unspecified by definition, and not for want of a bound.
bool MayHaveAQueryWithNoKey(const Call& call) {
  if (!call.attrs.contains("window")) return false;
  const bool is_shifted = AttrOf<int64_t>(call, "window") > 0 ||
                          AttrOf<std::string>(call, "causal_align") != "top_left";
  return is_shifted && call.inputs[0].shape[2] > call.inputs[1].shape[2];
}

TEST_P(EveryOperator, GivesEachElementOnceAndRejectsZeros) {
  for (const DType dtype : op().dtypes) {
    Tally tally;
    for (const Variant& variant : CheapSweep(op(), dtype)) {
      SCOPED_TRACE(fmt::format("{} {}", Name(dtype), variant.name));
      ASSERT_OK_AND_ASSIGN(const Example example, FromVariant(op(), dtype, variant));
      if (op().law) continue;
      const std::vector<Expected> outputs = Evaluate(example);
      for (const Expected& output : outputs) {
        EXPECT_TRUE(output.each_given_once);
        EXPECT_TRUE(output.BoundsAreValid());
        if (!MayHaveAQueryWithNoKey(example.call)) tally.Add(output);
      }
      if (dtype == DType::kFloat32) {
        EXPECT_TRUE(Evaluate(Streamed(example)) == outputs);
      }
    }
    // Zeros are right where all results are subnormal, or a true result is as good as 0.
    EXPECT_LE(tally.zeros_accepted, tally.nonzero_outputs / 10) << Name(dtype);
    EXPECT_LE(tally.unbounded, tally.elements / 50) << Name(dtype);
  }
}

TEST_P(EveryOperator, KeepsGivenAttributes) {
  Attrs choices = {{"axis", int64_t{1}},    {"axes", Ints{0}},      {"perm", Ints{1, 0}},
                   {"to", "uint8"},         {"epsilon", 0.25},      {"scale", 2.0},
                   {"approximate", "tanh"}, {"causal", int64_t{1}}, {"min", -70.0},
                   {"k", int64_t{2}},       {"group", int64_t{32}}, {"window", int64_t{3}},
                   {"reduction", "none"},   {"stride", Ints{2, 1}}, {"ignore_index", int64_t{0}}};
  if (op().name == "quantize") choices["to"] = "int8";
  if (op().name == "scaled_matmul") choices["to"] = "float16";
  const DType dtype =
      std::ranges::count(op().dtypes, DType::kFloat32) > 0 ? DType::kFloat32 : op().dtypes[0];
  for (const AttrSpec& spec : op().attrs) {
    const auto given = choices.find(spec.name);
    if (given == choices.end()) continue;
    ASSERT_OK_AND_ASSIGN(const auto variants, Sweep(op(), dtype, {.given = {*given}}));
    EXPECT_GT(variants.size(), 10) << spec.name;
    for (const Variant& variant : variants) {
      EXPECT_EQ(variant.attrs.at(given->first), given->second);
    }
    for (const Variant& variant : CheapSweep(op(), dtype, {*given})) {
      EXPECT_OK(FromVariant(op(), dtype, variant)) << variant.name;
    }
  }
}

}  // namespace
}  // namespace assay::ops
