#include <bit>
#include <cmath>
#include <random>

#include "client/suite/spellings.h"
#include "tests/client/suite/fixture.h"

namespace assay::client {
namespace {

using SuiteTest = InFolder;
using Cases = std::vector<std::pair<std::string, std::string>>;

TEST_F(SuiteTest, ReadsEachKeyOfAKernelTest) {
  const Cases cases = {
      {"dtypes: [fp16, half, torch.bfloat16, Float32], modes: static",
       "dtypes: [DTYPE_FLOAT16, DTYPE_BFLOAT16, DTYPE_FLOAT32] modes: MODE_GRAPH"},
      {"layouts: [strided, all]",
       "layouts: [LAYOUT_STRIDED, LAYOUT_CONTIGUOUS, LAYOUT_OFFSET, LAYOUT_TRANSPOSED, "
       "LAYOUT_BROADCAST, LAYOUT_SHARED]"},
      {"attrs: {a: 1e-5, b: True, c: '1', d: [], e: [1, 2.5], f: none}",
       R"(attrs {key: "a" value {real: 1e-5}} attrs {key: "b" value {integer: 1}}
          attrs {key: "c" value {text: "1"}} attrs {key: "d" value {integers {}}}
          attrs {key: "e" value {reals {values: [1, 2.5]}}} attrs {key: "f" value {text: "none"}})"},
      {"outputs: {y: {shape: [2*N, M * 3, 1_000], tolerance: ignore}}, dims: {N: sweep, M: 4}",
       R"(outputs {name: "y" tolerance {preset: PRESET_IGNORE} shape {
            extents {size: 2 name: "N"} extents {size: 3 name: "M"} extents {size: 1000}}}
          dims {name: "N" sweep {min: 1 max: 4100}} dims {name: "M" sizes: 4})"},
      {"op: cast, attrs: {to: bf16}", R"(op: "cast" attrs {key: "to" value {text: "bfloat16"}})"},
      {"dims: {N: {sweep: [0, 9]}}", R"(dims {name: "N" sweep {max: 9}})"},
      {"tolerance: {rtol: 1e-3}", "tolerance {fixed {rtol: 0.001}}"},
      {"tolerance: {compute: bf16}", "tolerance {compute: COMPUTE_BFLOAT16}"},
      {"tolerance: torch", "tolerance {preset: PRESET_TORCH}"},
      {"tolerance: exact", "tolerance {preset: PRESET_EXACT}"},
      {"expect: {error: TypeError}, inputs: {}",
       "expected_errors: ERROR_KIND_TYPE_ERROR inputs {}"},
      {"expect: {outputs: {out: {dtype: long}}}",
       R"(expected_outputs {name: "out" dtype: DTYPE_INT64})"},
      {"grad: yes, consistent: true, deterministic: false", "grad: true consistent: true"},
  };
  for (const auto& [keys, expected] : cases) {
    ASSERT_OK_AND_ASSIGN(const v1::Test test, LoadTest(keys));
    EXPECT_THAT(test.kernel(), IsMessage(expected)) << keys;
  }
}

// With a byte order mark, as Windows PowerShell saves files.
std::string InUtf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : u"\ufeff" + std::u16string(text)) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST_F(SuiteTest, ReadsUtf16AsItReadsUtf8) {
  // U+4E0D and U+2026 have the bytes of a carriage return and of a space in them.
  const std::string name = "\u4e0d\U0001f600\u2026";
  for (const bool big_endian : {false, true}) {
    for (const char16_t* text : {
             u"tests:\r\n- op: relu\r\n  name: \u4e0d\U0001f600\u2026\r\n",
             u"tests:\r- op: relu\r  name: \u4e0d\U0001f600\u2026",
             u"{\"tests\": [{\"op\": \"relu\", \"name\": \"\u4e0d\\ud83d\\ude00\\u2026\"}]}\n",
         }) {
      ASSERT_OK_AND_ASSIGN(const v1::Suite suite, Load(InUtf16(text, big_endian)));
      EXPECT_EQ(suite.tests(0).name(), name);
    }
    EXPECT_THAT(Load(InUtf16(u"tests:\n- name: 'a\n  op: relu\n", big_endian)),
                IsRefusal("a quote that is never closed"));
    EXPECT_THAT(Load(InUtf16(u"tests:\n- name: a\n\top: relu\n", big_endian)),
                IsRefusal("indent with spaces, not tabs"));
  }
  ASSERT_OK_AND_ASSIGN(const v1::Suite suite,
                       Load("\ufeff{\"tests\":\r[{\"name\": \"\\ud83d\\ude00\\\\ud83d\"}]}"));
  EXPECT_EQ(suite.tests(0).name(), "\U0001f600\\ud83d");
}

TEST_F(SuiteTest, ReadsEachFormOfTensor) {
  const Cases cases = {
      {"5", "shape {} literal {values {integer: 5}}"},
      {"[[-9223372036854775808], [9007199254740993]]",
       R"(shape {extents {size: 2} extents {size: 1}}
          literal {values {integer: -9223372036854775808} values {integer: 9007199254740993}})"},
      {"[1e-3-2e+1j, (1 + 2j), -.inf, true]",
       R"(shape {extents {size: 4}} literal {values {complex {real: 0.001 imag: -20}}
          values {complex {real: 1 imag: 2}} values {real: -inf} values {integer: 1}})"},
      {"{values: [], shape: [3, 0]}", "shape {extents {size: 3} extents {}} literal {}"},
      {"{values: [7], shape: []}", "shape {} literal {values {integer: 7}}"},
      {"{shape: 2}", "shape {extents {size: 2}}"},
      {"{shape: [], integers: [-1, 9223372036854775808], seed: 18446744073709551615}",
       "shape {} generator {integers {low: -1 last: 9223372036854775807} seed: "
       "18446744073709551615}"},
      {"{shape: [], magnitudes: [1, 2], ramp: 3, sprinkle: {values: [.nan], where: row_end, "
       "fraction: 0.5}}",
       R"(shape {} generator {magnitudes {low: 1 high: 2} ramp: 3
          sprinkle {values: nan where: WHERE_ROW_END fraction: 0.5}})"},
      {"{shape: [], distinct: true, seed: 0}", "shape {} generator {distinct {} seed: 0}"},
  };
  for (const auto& [text, expected] : cases) {
    ASSERT_OK_AND_ASSIGN(const v1::Test test, LoadTest("inputs: {x: " + text + "}"));
    EXPECT_THAT(test.kernel().inputs().tensors(0), IsMessage("name: 'x' " + expected)) << text;
  }
}

TEST_F(SuiteTest, NamesThePlaceAndCauseOfAMistake) {
  const Cases cases = {
      {"dtype: half", "s.yaml:2:1: unknown key 'dtype'; did you mean 'dtypes'?"},
      {"op: a, op: b", "2:8: duplicate key 'op', first written on line 2"},
      {"op:add", "2:1: 'op:add' needs a space after its colon"},
      {"kernel: ", "2:1: expected text, but found nothing"},
      {"dtypes: flaot32", "2:9: unknown dtype 'flaot32'; did you mean 'float32'?"},
      {"dtypes: np.float", "unknown dtype"},
      {"dtypes: []", "2:9: the list is empty"},
      {"inputs: {x: [[1, 2], [3]]}",
       "2:22: ragged values: this row has 1 item, but the first has 2"},
      {"inputs: {x: [1, [2]]}", "2:17: ragged"},
      {"inputs: {x: [[1], 2]}", "2:19: ragged"},
      {"inputs: {x: 9223372036854775808}", "does not fit int64"},
      {"inputs: {x: {shape: [1,000]}}", "2:24: '000' is ambiguous"},
      {"inputs: {x: {shape: [-1]}}", "2:22: expected a whole number from 0"},
      {"inputs: {x: {shape: [N]}}", "2:22: unknown dim 'N'"},
      {"dims: {N: 1}, inputs: {x: {shape: [N*]}}", "expected a size such as"},
      {"inputs: {x: {values: 1, shape: [3]}}", "to repeat one, use 'constant'"},
      {"inputs: {x: {values: [[1, 2]], shape: [2, 1]}}", "only a flat list is reshaped"},
      {"inputs: {x: {values: 1, uniform: [0, 1]}}", "2:25: a tensor takes its values from"},
      {"inputs: {x: {uniform: [0, 1]}}", "2:10: the input 'x' needs a 'shape'"},
      {"inputs: {x: {shape: [], integers: [1, 1]}}", "'high' is excluded"},
      {"inputs: {x: {file: absent.npy}}", "2:20: absent.npy: No such file"},
      {"inputs: !include x.yaml", "the tag '!include' means nothing"},
      {"attrs: &a {b: *a}", "this alias is inside its own anchor"},
      {"tolerance: ignore", "'ignore' is for one output"},
      {"tolerance: 1e-3", "expected {rtol, atol}"},
      {"tolerance: {atol: -1}", "must not be negative"},
      {"tolerance: {atol: 1, compute: tf32}", "not both"},
      {"expect: {error: type_error, outputs: {out: 1}}", "either 'outputs' or 'error'"},
      {"skip: {modes: eager}", "2:7: a 'reason' is required"},
      {"skip: {reason: r, check: values}", "for 'xfail' only"},
      {"timeout: 0s", "above zero"},
      {"gtest: a, op: add", "2:11: 'op' does not apply"},
      {"}, {name: t", "duplicate test name 't', first used on line 1"},
      {"}, {name: a/b", "has a '/'"},
      {"}, {op: add", "needs a 'name'"},
      {"op: [", "bad YAML"},
  };
  for (const auto& [keys, message] : cases) EXPECT_THAT(LoadTest(keys), IsRefusal(message)) << keys;
  EXPECT_THAT(Load("# nothing\n"), IsRefusal("the file is empty"));
  EXPECT_THAT(Load("tests: []"), IsRefusal("no 'tests'"));
  EXPECT_THAT(Load("tests: {name: a}\n---\ntests: {name: b}"),
              IsRefusal("3:1: a file holds one suite"));
  EXPECT_THAT(Load(","), IsRefusal("not YAML"));
}

TEST_F(SuiteTest, ExplainsBadSyntax) {
  const Cases cases = {
      {"tests:\n- name: \"a\n- name: b\n", "a quote that is never closed"},
      {"tests:\n\t- name: a\n", "2:2: bad YAML: indent with spaces, not tabs"},
      {"tests:\n\xc2\xa0- name: a\n", "no-break space"},
      {"tests: {inputs: {x:[1]}}", "a colon needs a space"},
      {"tests: {name: a, inputs: {x: {shape: (2, 3)}}}", "square brackets"},
      {"```yaml\ntests: []\n```", "Markdown fence"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(Load(text), IsRefusal(message)) << text;
}

TEST_F(SuiteTest, ReadsCarriageReturnsAndJsonSurrogates) {
  ASSERT_OK_AND_ASSIGN(const v1::Suite suite, Load("{\r"
                                                   R"("tests": {"name": "\ud83d\ude00\\ud83d"}})"));
  EXPECT_EQ(suite.tests(0).name(), "\xf0\x9f\x98\x80\\ud83d");
  EXPECT_EQ(suite.tests(0).origin(), "s.yaml:2:10");
}

TEST_F(SuiteTest, AppliesDefaultsAnchorsAndMergeKeysInAWindowsFile) {
  ASSERT_OK_AND_ASSIGN(const v1::Suite suite,
                       Load("\xef\xbb\xbf"
                            "defaults: {op: add, timeout: 1.5s, devices: gpu}\r\n"
                            "tests:\r\n"
                            "- &a\r\n"
                            "  name: a\r\n"
                            "  op: mul\r\n"
                            "  xfail: {reason: r, check: values, dtypes: bf16}\r\n"
                            "- {devices: 'CUDA:1', <<: [{op: sub}, *a], name: b}\r\n"));
  EXPECT_THAT(suite, IsMessage(R"(name: "s" replay_args: "s.yaml"
      tests {name: "a" origin: "s.yaml:3:3" devices: "cuda" timeout {seconds: 1 nanos: 500000000}
             xfail {reason: "r" check: "values" dtypes: DTYPE_BFLOAT16} kernel {op: "mul"}}
      tests {name: "b" origin: "s.yaml:7:3" devices: "cuda:1" timeout {seconds: 1 nanos: 500000000}
             xfail {reason: "r" check: "values" dtypes: DTYPE_BFLOAT16} kernel {op: "sub"}})"));
}

TEST_F(SuiteTest, KeepsEveryBitOfRandomNumbers) {
  std::mt19937_64 random(1);
  std::vector<uint64_t> drawn;
  std::string values;
  while (drawn.size() < 2000) {
    const uint64_t bits = random();
    if (!std::isfinite(std::bit_cast<double>(bits))) continue;
    drawn.push_back(bits);
    values += fmt::format("[{0}, {1:.17e}, {1}{1:+}j], ", static_cast<int64_t>(bits),
                          std::bit_cast<double>(bits));
  }
  ASSERT_OK_AND_ASSIGN(const v1::Test test, LoadTest("inputs: {x: [" + values + "]}"));
  const v1::Literal& literal = test.kernel().inputs().tensors(0).literal();
  for (size_t i = 0; i < drawn.size(); ++i) {
    ASSERT_EQ(literal.values(3 * i).integer(), static_cast<int64_t>(drawn[i]));
    ASSERT_EQ(std::bit_cast<uint64_t>(literal.values(3 * i + 1).real()), drawn[i]);
    ASSERT_EQ(std::bit_cast<uint64_t>(literal.values(3 * i + 2).complex().real()), drawn[i]);
    ASSERT_EQ(std::bit_cast<uint64_t>(literal.values(3 * i + 2).complex().imag()), drawn[i]);
  }
}

TEST_F(SuiteTest, NamesTheLimitThatASuitePasses) {
  std::string bomb = "a0: &a0 [1, 1]\n";
  for (int i = 1; i < 60; ++i) bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(Load(bomb), IsRefusal("ASSAY_MAX_SUITE_NODES"));
  EXPECT_THAT(Load(std::string(65, '[') + std::string(65, ']')),
              IsRefusal("ASSAY_MAX_SUITE_DEPTH"));
  EXPECT_THAT(Load(std::string(1 << 20, '[')), IsRefusal("ASSAY_MAX_SUITE_DEPTH"));
  EXPECT_THAT(Load("[" + std::string(5 << 20, ',')), IsRefusal("ASSAY_MAX_SUITE_NODES"));
  EXPECT_THAT(Load(std::string(17 << 20, ' ')), IsRefusal("ASSAY_MAX_SUITE_BYTES"));

  const std::string small =
      "{defaults: {inputs: {x: [1, 2, 3, 4, 5, 6, 7, 8, 9]}}, tests: [{name: a}, {name: b}]}";
  setenv("ASSAY_MAX_SUITE_NODES", "28", 1);
  EXPECT_THAT(Load(small), IsRefusal("with its defaults applied: the limit is 28 nodes"));
  setenv("ASSAY_MAX_SUITE_NODES", "many", 1);
  EXPECT_THAT(Load(small), IsRefusal("must be a whole number"));
  unsetenv("ASSAY_MAX_SUITE_NODES");
  EXPECT_OK(Load(small));
}

TEST_F(SuiteTest, SearchesAFolderForSuitesOnly) {
  Write("d/b.yml", "tests: {name: t}");
  Write("d/a/c.json", R"({"tests": [{"name": "t"}]})");
  Write("d/report.json", R"({"job": {"tests": []}, "results": []})");
  Write("d/gtest.json", R"({"tests": 3})");
  Write("d/.github/ci.yml", "on: push");
  std::filesystem::create_directory_symlink("..", "d/a/loop");
  ASSERT_OK_AND_ASSIGN(const std::vector<v1::Suite> suites,
                       LoadSuites({"d", "./d/b.yml"}, uploads));
  ASSERT_EQ(suites.size(), 2);
  EXPECT_THAT(suites[0].replay_args(), testing::ElementsAre("d/a/c.json"));
  EXPECT_EQ(suites[1].name(), "b");

  Write("d/c.yaml", "tests: {name: t}");
  EXPECT_THAT(LoadSuites({"d"}, uploads),
              IsRefusal("d/a/c.json and d/c.yaml are both the suite 'c'"));
  Write("e/broken.json", R"({"tests": [{"name": )");
  EXPECT_THAT(LoadSuites({"e"}, uploads), IsRefusal("e/broken.json:1:"));
  Write("f/notes.txt", "");
  EXPECT_THAT(LoadSuites({"f"}, uploads), IsRefusal("no suite"));
}

TEST_F(SuiteTest, MakesASuiteFromFlags) {
  ASSERT_OK_AND_ASSIGN(
      const v1::Suite suite,
      OperatorSuite("sum", {}, {.attrs = {"axes=0,-1", "keepdims=true"}}, uploads));
  EXPECT_THAT(suite, IsMessage(R"(name: "sum"
      replay_args: ["--op", "sum", "--attr", "axes=0,-1", "--attr", "keepdims=true"]
      tests {name: "sweep" origin: "--op sum" kernel {op: "sum"
             attrs {key: "axes" value {integers {values: [0, -1]}}}
             attrs {key: "keepdims" value {integer: 1}}}})"));
  EXPECT_THAT(OperatorSuite("sum", {}, {.attrs = {"axes"}}, uploads), IsRefusal("NAME=VALUE"));
}

TEST(SpellingsTest, ReadsDurations) {
  for (const char* word : {"90", "90s", "1.5m", "1m30s", "1.5 min", "90000ms", "90 seconds"}) {
    ASSERT_OK_AND_ASSIGN(const google::protobuf::Duration duration, ParseDuration(word));
    EXPECT_THAT(duration, IsMessage("seconds: 90")) << word;
  }
  for (const char* word : {"", "soon", "-1s", "0", "inf", "1,5s"}) {
    EXPECT_FALSE(ParseDuration(word).ok()) << word;
  }
}

}  // namespace
}  // namespace assay::client
