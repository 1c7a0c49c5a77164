#include "report/digest.h"

#include <gmock/gmock.h>

#include <random>

#include "client/report/console.h"
#include "proto/names.h"
#include "tests/client/report/from_text.h"

namespace assay::client {
namespace {

using ::testing::HasSubstr;
using ::testing::SizeIs;

struct Point {
  v1::DType dtype;
  v1::Mode mode;
  int64_t rows;
  int64_t columns;
  int axis;
  std::string values;
};

v1::CaseResult ResultAt(const Point& point, bool fails) {
  auto result = FromText<v1::CaseResult>(
      R"(suite: "s" test: "t" device: "cpu" verdict: VERDICT_PASSED inputs { name: "x" })");
  result.set_variant(
      fmt::format("{}x{},axis={},{}", point.rows, point.columns, point.axis, point.values));
  result.set_name(
      fmt::format("s/t/{}/cpu/{}/{}", Name(point.dtype), Name(point.mode), result.variant()));
  result.set_dtype(point.dtype);
  result.set_mode(point.mode);
  result.mutable_inputs(0)->add_shape(point.rows);
  result.mutable_inputs(0)->add_shape(point.columns);
  result.add_attrs(fmt::format("axis={}", point.axis));
  if (!fails) return result;
  result.set_verdict(v1::VERDICT_FAILED);
  *result.add_checks() = FromText<v1::Check>(
      fmt::format(R"(name: "values" tensor: "out" message: "{} wrong")", point.columns));
  return result;
}

Digest SweepDigest(bool (*fails)(const Point&)) {
  Digest digest;
  for (const v1::DType dtype : {v1::DTYPE_FLOAT16, v1::DTYPE_BFLOAT16, v1::DTYPE_FLOAT32}) {
    for (const v1::Mode mode : {v1::MODE_EAGER, v1::MODE_GRAPH}) {
      for (const int64_t columns : {1, 2, 4, 7, 8, 12, 16, 24, 33, 64, 1024, 1025, 2048, 4100}) {
        for (const Point& point :
             {Point{dtype, mode, 1, columns, 0, ""}, Point{dtype, mode, 3, columns, 1, ""},
              Point{dtype, mode, 4, columns, 1, "large_mean"}}) {
          digest.Add(ResultAt(point, fails(point)));
        }
      }
    }
  }
  return digest;
}

std::string CommonTo(bool (*fails)(const Point&)) {
  const Digest digest = SweepDigest(fails);
  const TestDigest& test = digest.tests().at("s/t");
  EXPECT_THAT(test.failures, SizeIs(1));
  return test.failures.begin()->second.traits.Contrast(test.passed);
}

TEST(Contrast, NamesTheDTypeAndTheVectorWidth) {
  EXPECT_EQ(
      CommonTo([](const Point& p) { return p.dtype == v1::DTYPE_FLOAT16 && p.columns % 8 != 0; }),
      "only float16, only when the last axis is not a multiple of 8");
}

TEST(Contrast, NamesEachKindOfTrait) {
  EXPECT_EQ(CommonTo([](const Point& p) { return p.mode == v1::MODE_GRAPH; }),
            "only in graph mode");
  EXPECT_EQ(CommonTo([](const Point& p) { return p.dtype != v1::DTYPE_FLOAT32; }),
            "only bfloat16 or float16");
  EXPECT_EQ(CommonTo([](const Point& p) { return p.columns > 1024; }),
            "only when the last axis is longer than 1024");
  EXPECT_EQ(CommonTo([](const Point& p) { return p.axis == 0; }), "only when axis is 0");
  EXPECT_EQ(CommonTo([](const Point& p) { return !p.values.empty(); }),
            "only in the large_mean variants");
}

TEST(Contrast, ClaimsNothingWhenEveryCaseFails) {
  EXPECT_EQ(CommonTo([](const Point&) { return true; }), "");
}

TEST(Contrast, RarelyInventsACauseForFailuresAtRandom) {
  static std::mt19937 random(1);
  int invented = 0;
  for (int run = 0; run < 200; ++run) {
    const Digest digest = SweepDigest([](const Point&) { return random() % 100 == 0; });
    const TestDigest& test = digest.tests().at("s/t");
    for (const auto& [cause, group] : test.failures) {
      invented += group.traits.Contrast(test.passed).empty() ? 0 : 1;
    }
  }
  EXPECT_LE(invented, 4);
}

TEST(Contrast, ClaimsNothingThatTheShrunkCaseDenies) {
  Digest digest = SweepDigest([](const Point& p) { return p.columns > 1024; });
  v1::CaseResult result = ResultAt({v1::DTYPE_FLOAT32, v1::MODE_EAGER, 1, 2048, 0, ""}, true);
  *result.add_shrunk_inputs() = FromText<v1::TensorInfo>("shape: [1, 129]");
  digest.Add(result);
  const TestDigest& test = digest.tests().at("s/t");
  EXPECT_EQ(test.failures.begin()->second.traits.Contrast(test.passed),
            "only when the last axis is longer than 128");
}

TEST(Contrast, DoesNotGeneralizeFromOneShape) {
  EXPECT_EQ(CommonTo([](const Point& p) { return p.columns == 24 && p.rows == 3; }), "");
}

TEST(Digest, ExplainsHundredsOfFailuresOnce) {
  const std::string text = DigestText(SweepDigest([](const Point&) { return true; }), {}, false);
  EXPECT_THAT(text, HasSubstr("s/t: values, in 252 of 252 cases"));
  EXPECT_LT(std::ranges::count(text, '\n'), 15);
}

TEST(Digest, PrefersAShrunkExampleToASmallOne) {
  Digest digest;
  for (const int64_t columns : {9, 100, 2}) {
    v1::CaseResult result = ResultAt({v1::DTYPE_FLOAT32, v1::MODE_EAGER, 1, columns, 0, ""}, true);
    if (columns == 100) result.set_shrunk_test("- name: small");
    EXPECT_EQ(digest.Add(result), columns == 9);
  }
  EXPECT_EQ(digest.tests().at("s/t").failures.begin()->second.example.inputs(0).shape(1), 100);
}

TEST(Digest, TellsCausesApartButNotTheirFigures) {
  Digest digest;
  for (const char* check :
       {R"(name: "crash" message: "SIGSEGV 4 bytes past x")",
        R"(name: "crash" message: "SIGSEGV 1 byte past x")", R"(name: "crash" message: "SIGABRT")",
        R"(name: "values" tensor: "out")",
        R"(name: "assertion" assertions { file: "a.cc" line: 1 })",
        R"(name: "assertion" assertions { file: "a.cc" line: 2 })"}) {
    digest.Add(FromText<v1::CaseResult>(fmt::format(
        R"(suite: "s" test: "t" dtype: DTYPE_FLOAT32 verdict: VERDICT_FAILED checks {{ {} }})",
        check)));
  }
  EXPECT_THAT(digest.tests().at("s/t").failures, SizeIs(5));
}

}  // namespace
}  // namespace assay::client
