#include "report/digest.h"

#include <absl/strings/ascii.h>

#include <tuple>

#include "base/text.h"
#include "proto/names.h"
#include "proto/verdicts.h"
#include "report/format.h"
#include "report/precedent.h"

namespace assay {
namespace {

// These keep memory flat, however many cases there are.
constexpr size_t kMostPassedTraits = 20'000;
constexpr size_t kMostGroups = 200;
constexpr size_t kMostRemarks = 200;
constexpr size_t kMostNames = 6;

// The first words, without the figures and shapes in which cases of one cause differ.
std::string Gist(std::string_view message, int words) {
  std::string gist;
  std::string word;
  bool has_digit = false;
  for (const char letter : std::string(message.substr(0, message.find('\n'))) + " ") {
    has_digit |= absl::ascii_isdigit(letter);
    if (absl::ascii_isalpha(letter)) word += letter;
    if (letter != ' ') continue;
    if (word.ends_with('s')) word.pop_back();
    if (!has_digit && !word.empty() && words-- > 0) gist += word + " ";
    word.clear();
    has_digit = false;
  }
  return gist;
}

// The least is the best example. The name makes it the same in any order of arrival.
auto ExampleRank(const v1::CaseResult& result) {
  double elements = 0;
  for (const auto* tensors : {&result.inputs(), &result.outputs()}) {
    for (const v1::TensorInfo& tensor : *tensors) {
      double count = 1;
      for (const int64_t extent : tensor.shape()) count *= static_cast<double>(extent);
      elements += count;
    }
  }
  // The coarsest precision is the one that suits all of a group.
  return std::tuple(-int{result.passes_with_compute()}, result.shrunk_test().empty(), elements,
                    std::string_view(result.name()));
}

bool AddFailure(const v1::CaseResult& result, TestDigest& test) {
  // A new failure must not hide behind an old one of the same cause.
  std::string cause = CauseOf(result) + PrecedentTag(result);
  if (test.failures.size() >= kMostGroups && !test.failures.contains(cause)) {
    cause = fmt::format("{} {} {}", Name(result.verdict()), FailedCheck(result).name(),
                        PrecedentTag(result));
  }
  FailureGroup& group = test.failures[cause];
  if (group.count == 0 || ExampleRank(result) < ExampleRank(group.example)) group.example = result;
  if (group.names.size() < kMostNames) group.names.push_back(CaseLabel(result));
  group.traits.Add(result);
  return ++group.count == 1;
}

void AddRemark(Remark& remark, std::string_view text, const v1::CaseResult& result) {
  if (remark.count++ > 0) return;
  remark.text = text;
  // The tests of a program run different code, so it matters which one it was.
  remark.test = result.test_framework().empty() ? TestName(result) : result.name();
}

}  // namespace

std::string CauseOf(const v1::CaseResult& result) {
  const v1::Check& check = FailedCheck(result);
  std::string cause =
      fmt::format("{} {} {} ", Name(result.verdict()), check.name(), check.tensor());
  if (result.passes_with_compute() != v1::Tolerance::COMPUTE_UNSPECIFIED) return "lower precision";
  if (!check.assertions().empty()) {
    return cause + fmt::format("{}:{}", check.assertions(0).file(), check.assertions(0).line());
  }
  if (check.name().empty()) return cause + Gist(result.reason(), 6);
  // A program's tests run different code, so two that crash share no cause.
  if (result.dtype() == v1::DTYPE_UNSPECIFIED) return cause + result.name();
  const bool has_figures =
      check.has_mismatches() || !check.statistics().empty() || Is(check, CheckId::kSlowdown);
  return has_figures || !check.tensor().empty() ? cause : cause + Gist(check.message(), 6);
}

bool Digest::Add(const v1::CaseResult& result) {
  const std::string name = TestName(result);
  TestDigest& test = tests_[name];
  Tally(result, test.counts);
  expected_failures_ += result.expected_failure() ? 1 : 0;
  Traits traits = TraitsOf(result);
  test.coverage.Add(result, traits);
  test.gpu_use.Add(result);
  for (const v1::Check& check : result.checks()) {
    unjudged_.elements += check.unjudged_elements();
    unjudged_.cases += check.unjudged_elements() > 0 ? 1 : 0;
  }
  for (const std::string& warning : result.warnings()) {
    const std::string key = fmt::format("{} {} {}", name, result.file(), Gist(warning, 12));
    if (warnings_.size() < kMostRemarks || warnings_.contains(key)) {
      AddRemark(warnings_[key], warning, result);
    }
  }
  if (result.verdict() == v1::VERDICT_SKIPPED) {
    std::pair key(result.skip_cause(), result.reason());
    if (skips_.size() >= kMostRemarks && !skips_.contains(key)) key.second = "other reasons";
    AddRemark(skips_[key], key.second, result);
    return false;
  }
  if (result.verdict() != v1::VERDICT_PASSED) return AddFailure(result, test);
  if (test.passed.size() < kMostPassedTraits && !result.expected_failure()) {
    ++test.passed[std::move(traits)];
  }
  return false;
}

std::vector<Digest::Failure> Digest::Failures() const {
  std::vector<Failure> all;
  for (const auto& [name, test] : tests_) {
    for (const auto& [cause, group] : test.failures) all.emplace_back(&test, &group);
  }
  std::ranges::stable_sort(all, {}, [](const Failure& failure) {
    const v1::CaseResult& example = failure.second->example;
    return std::pair(example.known_failure(), IsAlreadyOnMain(example));
  });
  return all;
}

std::vector<std::string> Digest::WhySkippedOnGpu() const {
  std::vector<std::string> lines;
  for (const auto& [name, test] : tests_) {
    const std::string why = test.gpu_use.WhyAllSkipped();
    if (!why.empty())
      lines.push_back(fmt::format("{} had a GPU, and skipped every test, {}", name, why));
  }
  return lines;
}

std::string Headline(const TestDigest& test, const FailureGroup& group) {
  std::string check = FailedCheck(group.example).name();
  const std::string& tensor = FailedCheck(group.example).tensor();
  if (test.failures.size() > 1 && !tensor.empty()) check += " of " + tensor;
  if (group.example.passes_with_compute() != v1::Tolerance::COMPUTE_UNSPECIFIED)
    check += " (lower precision)";
  const std::string tag = PrecedentTag(group.example);
  return Printable(fmt::format("{}: {}{} of {}{}", TestName(group.example),
                               check.empty() ? "" : check + ", in ", Grouped(group.count),
                               Counted(Total(test.counts) - test.counts.skipped(), "case"),
                               tag.empty() ? "" : " (" + tag + ")"));
}

}  // namespace assay
