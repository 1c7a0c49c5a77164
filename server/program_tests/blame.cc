#include "server/program_tests/blame.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "proto/verdicts.h"

namespace assay::program_tests {
namespace {

// Each costs a process for every test that fails.
constexpr size_t kMostLeaksTried = 4;
// A search would find some cause for a flaky test too, so a finding must hold this often.
constexpr int kConfirmations = 3;

void PutFirst(CheckId id, std::string message, v1::CaseResult& result) {
  auto& checks = *result.mutable_checks();
  v1::Check& check = *checks.Add();
  SetName(check, id);
  check.set_message(message);
  result.set_reason(std::move(message));
  std::rotate(checks.pointer_begin(), checks.pointer_end() - 1, checks.pointer_end());
}

class Search {
 public:
  Search(const Suspects& suspects, const Rerun& fails_after)
      : suspects_(suspects), fails_after_(fails_after) {
    const auto is_earlier = [&](const Leak& leak) {
      return std::ranges::find(suspects.earlier, leak.test) != suspects.earlier.end();
    };
    const auto end = std::ranges::partition_point(suspects.leaks, is_earlier);
    for (const Leak& leak : std::span(suspects.leaks.begin(), end) | std::views::reverse) {
      if (std::ranges::count(leaks_, leak.modes, &Leak::modes) == 0) leaks_.push_back(leak);
      if (leaks_.size() == kMostLeaksTried) break;
    }
  }

  absl::Status Explain(TestVerdict& verdict) const {
    ASSAY_ASSIGN_OR_RETURN(const bool fails_alone, fails_after_({}, Variation::kNone));
    if (fails_alone) return ExplainFailureAlone(verdict);
    ASSAY_ASSIGN_OR_RETURN(verdict.poisoned_by, FindPoison());
    v1::CaseResult& result = verdict.result;
    if (verdict.poisoned_by.empty()) {
      result.set_verdict(v1::VERDICT_FLAKY);
      result.set_reason("it failed, then passed alone: " + result.reason());
      return absl::OkStatus();
    }
    if (verdict.poisoned_by.size() == 1) suspects_.last_source = verdict.poisoned_by.back();
    PutFirst(
        CheckId::kState,
        fmt::format("poisoned by {}: it passes alone, and fails after that in the same process",
                    Culprit(verdict.poisoned_by)),
        result);
    return absl::OkStatus();
  }

 private:
  absl::Status ExplainFailureAlone(TestVerdict& verdict) const {
    v1::CaseResult& result = verdict.result;
    if (suspects_.traits.poisons_memory) {
      ASSAY_ASSIGN_OR_RETURN(const bool passes, Decides({}, Variation::kNoPoison));
      if (passes) {
        PutFirst(CheckId::kUnwritten,
                 "it reads memory that nothing wrote: it passes without --poison", result);
        return absl::OkStatus();
      }
    }
    if (suspects_.traits.keeps_leaks) return absl::OkStatus();
    ASSAY_ASSIGN_OR_RETURN(verdict.depends_on, FindSupport());
    if (verdict.depends_on.empty()) return absl::OkStatus();
    PutFirst(CheckId::kState,
             fmt::format("it depends on {}: it fails alone, and passes after that leak",
                         Culprit(verdict.depends_on)),
             result);
    return absl::OkStatus();
  }

  std::string Culprit(const Tests& tests) const {
    const auto leak = std::ranges::find(suspects_.leaks, tests.back(), &Leak::test);
    return Printable(fmt::format(
        "{}{}{}", tests.back(), tests.size() > 1 ? " together with an earlier test" : "",
        leak == suspects_.leaks.end() ? "" : ", which changed " + leak->modes));
  }

  // Whether `earlier` and `variation` turn the result around each time. A variation is to make a
  // test pass that fails alone, and earlier tests by themselves are to do the opposite.
  absl::StatusOr<bool> Decides(std::span<const std::string> earlier, Variation variation) const {
    const bool is_to_fail = variation == Variation::kNone;
    for (int round = 0; round < kConfirmations; ++round) {
      ASSAY_ASSIGN_OR_RETURN(const bool fails_with, fails_after_(earlier, variation));
      if (fails_with != is_to_fail) return false;
      ASSAY_ASSIGN_OR_RETURN(const bool fails_alone, fails_after_({}, Variation::kNone));
      if (fails_alone == is_to_fail) return false;
    }
    return true;
  }

  // The first of the latest leaks that `Decides`; none if none does.
  absl::StatusOr<Tests> FindLeak(Variation variation) const {
    for (const Leak& leak : leaks_) {
      ASSAY_ASSIGN_OR_RETURN(const bool decides, Decides({&leak.test, 1}, variation));
      if (decides) return Tests{leak.test};
    }
    return Tests{};
  }

  // The tests after whose leaks it passes.
  absl::StatusOr<Tests> FindSupport() const {
    ASSAY_ASSIGN_OR_RETURN(Tests tests, FindLeak(Variation::kLeaksKept));
    if (!tests.empty() || leaks_.size() < 2) return tests;
    for (const Leak& leak : leaks_ | std::views::reverse) tests.push_back(leak.test);
    ASSAY_ASSIGN_OR_RETURN(const bool decides, Decides(tests, Variation::kLeaksKept));
    return decides ? tests : Tests{};
  }

  // The fewest earlier tests that were found to make it fail; none if it is flaky.
  absl::StatusOr<Tests> FindPoison() const {
    std::span<const std::string> earlier = suspects_.earlier;
    if (earlier.empty()) return Tests{};
    if (suspects_.traits.keeps_leaks) {
      ASSAY_ASSIGN_OR_RETURN(Tests leaker, FindLeak(Variation::kNone));
      if (!leaker.empty()) return leaker;
    }
    // One leak often fails many tests, so the last source that was found is tried before a search.
    if (const std::string& last = suspects_.last_source; std::ranges::count(earlier, last) > 0) {
      ASSAY_ASSIGN_OR_RETURN(const bool decides, Decides({&last, 1}, Variation::kNone));
      if (decides) return Tests{last};
    }
    ASSAY_ASSIGN_OR_RETURN(const bool fails_again, fails_after_(earlier, Variation::kNone));
    if (!fails_again) return Tests{};
    // Bisects for the shortest prefix of `earlier` that makes the test fail. Its last test is the
    // source.
    size_t harmless = 0;
    while (earlier.size() - harmless > 1) {
      const size_t middle = (harmless + earlier.size()) / 2;
      ASSAY_ASSIGN_OR_RETURN(const bool fails,
                             fails_after_(earlier.first(middle), Variation::kNone));
      if (fails) earlier = earlier.first(middle);
      if (!fails) harmless = middle;
    }
    ASSAY_ASSIGN_OR_RETURN(const bool suffices, fails_after_(earlier.last(1), Variation::kNone));
    if (suffices) earlier = earlier.last(1);
    ASSAY_ASSIGN_OR_RETURN(const bool holds, Decides(earlier, Variation::kNone));
    return holds ? Tests(earlier.begin(), earlier.end()) : Tests{};
  }

  const Suspects& suspects_;
  const Rerun& fails_after_;
  // The latest of each kind that came before the test, the latest first.
  std::vector<Leak> leaks_;
};

}  // namespace

absl::Status Blame(const Suspects& suspects, const Rerun& fails_after, TestVerdict& verdict) {
  return Search(suspects, fails_after).Explain(verdict);
}

}  // namespace assay::program_tests
