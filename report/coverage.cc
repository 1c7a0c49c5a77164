#include "report/coverage.h"

#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "proto/names.h"

namespace assay {
namespace {

// These keep memory flat, and the text to a few lines.
constexpr size_t kMostKeptKinds = 20'000;
constexpr size_t kMostNamedValues = 8;
constexpr size_t kMostNamedFacts = 4;

std::vector<std::string> ValuesOfFacet(const std::string& facet, const std::string& text) {
  if (facet != kValuesFacet) return {text};
  return absl::StrSplit(text, ',');
}

std::string FacetText(std::string_view facet, const std::set<std::string>& values) {
  const std::vector<std::string> all(values.begin(), values.end());
  const size_t named = std::min(all.size(), kMostNamedValues);
  return fmt::format("{} {}{}", facet.substr(facet.starts_with('#') ? 1 : 0),
                     fmt::join(std::span(all).first(named), ", "),
                     named < all.size() ? fmt::format(" and {} more", all.size() - named) : "");
}

}  // namespace

void Coverage::Add(const v1::CaseResult& result, const Traits& traits) {
  if (result.dtype() == v1::DTYPE_UNSPECIFIED) return;
  const std::string dtype(Name(result.dtype()));
  if (result.skip_cause() == v1::SKIP_CAUSE_UNSUPPORTED) {
    ++by_dtype_[dtype].refused;
    if (refused_.size() < kMostKeptKinds || refused_.contains(traits)) ++refused_[traits];
  } else if (result.verdict() != v1::VERDICT_SKIPPED && result.verdict() != v1::VERDICT_ERROR) {
    ++by_dtype_[dtype].judged;
    facts_met_ |= traits.facts;
    for (const auto& [facet, text] : traits.facets) {
      std::set<std::string>& met = facets_met_[facet];
      for (std::string& value : ValuesOfFacet(facet, text)) {
        if (met.size() < kMostKeptKinds) met.insert(std::move(value));
      }
    }
  }
}

Coverage::Tally Coverage::OfDTypesTaken() const {
  Tally taken;
  for (const auto& [dtype, tally] : by_dtype_) {
    taken.judged += tally.judged;
    taken.refused += tally.judged > 0 ? tally.refused : 0;
  }
  return taken;
}

bool Coverage::IsThin() const {
  const Tally taken = OfDTypesTaken();
  return taken.refused > taken.judged;
}

std::string Coverage::Warning() const {
  const auto [judged, refused] = OfDTypesTaken();
  return fmt::format(
      "most of this test never ran: the kernel refused {} of {} in the dtypes that it takes. "
      "`--dim` or `dims` fits a sweep to a kernel",
      Grouped(refused), Counted(judged + refused, "case"));
}

// Each step names the fact that accounts for the most refusals that are still unexplained.
std::vector<std::string> Coverage::ShapesNeverMet(std::map<uint64_t, int64_t> refused) const {
  const std::vector<std::string_view> phrases = FactPhrases();
  std::vector<std::string> named;
  while (named.size() < kMostNamedFacts) {
    std::vector<int64_t> cases(phrases.size());
    for (const auto& [facts, count] : refused) {
      for (size_t bit = 0; bit < cases.size(); ++bit)
        cases[bit] += ((facts & ~facts_met_) >> bit & 1) != 0 ? count : 0;
    }
    const size_t best = std::ranges::max_element(cases) - cases.begin();
    if (cases[best] == 0) break;
    named.emplace_back(phrases[best]);
    std::erase_if(refused, [&](const auto& entry) { return (entry.first >> best & 1) != 0; });
  }
  return named;
}

std::string Coverage::NeverMet() const {
  if (OfDTypesTaken().judged == 0) return "";
  std::map<std::string, std::set<std::string>> missed;
  std::map<uint64_t, int64_t> shapes;
  for (const auto& [traits, count] : refused_) {
    // What only another dtype has, such as the extremes of an integer, goes without saying.
    const std::string& dtype = traits.facets.at("#dtype");
    if (by_dtype_.at(dtype).judged == 0) {
      missed["#dtype"].insert(dtype);
      continue;
    }
    shapes[traits.facts] += count;
    for (const auto& [facet, text] : traits.facets) {
      const auto met = facets_met_.find(facet);
      for (std::string& value : ValuesOfFacet(facet, text)) {
        if (met == facets_met_.end() || !met->second.contains(value))
          missed[facet].insert(std::move(value));
      }
    }
  }
  std::vector<std::string> parts;
  if (const std::vector<std::string> facts = ShapesNeverMet(std::move(shapes)); !facts.empty()) {
    parts.push_back(fmt::format("a case in which {}", fmt::join(facts, ", or ")));
  }
  for (const auto& [facet, values] : missed) parts.push_back(FacetText(facet, values));
  return fmt::to_string(fmt::join(parts, "; "));
}

}  // namespace assay
