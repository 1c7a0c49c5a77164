#include "report/traits.h"

#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <vector>

#include "proto/names.h"

namespace assay {
namespace {

constexpr size_t kMostValues = 4;
constexpr size_t kMostConditions = 4;
constexpr size_t kEnoughShapes = 256;
// A condition on shapes or attributes is named only if its chance of holding for all the failures
// by accident is at most this.
constexpr double kMostChance = 0.02;
// Any condition is named only if a kernel that fails at random would meet it this rarely.
constexpr double kMostChanceAtRandom = 0.005;

// Facets that every test runs in all combinations, in the order in which a sentence names them.
struct Axis {
  std::string_view facet;
  std::string_view phrase;
};
constexpr std::array<Axis, 5> kAxes = {{{"#host", "only on {}"},
                                        {"#dtype", "only {}"},
                                        {"#device", "only on {}"},
                                        {"#mode", "only in {} mode"},
                                        {"#layout", "only in the {} layout"}}};

// The sizes of the first input, or of the first output if there is no input.
struct Sizes {
  int64_t rank = 0;
  int64_t last = 1;
  int64_t rows = 1;
  int64_t elements = 1;
  // These two consider every input.
  bool has_scalar = false;
  bool shapes_differ = false;
};

struct Fact {
  std::string phrase;
  std::function<bool(const Sizes&)> holds;
};

// The first two facts are about special shapes, of which a sweep may have just one.
constexpr uint64_t kEmptyFact = 1;
constexpr size_t kSpecialFacts = 2;

// If two facts explain as much as each other, the earlier one is named.
std::vector<Fact> MakeFacts() {
  std::vector<Fact> facts = {
      {"a tensor is empty", [](const Sizes& s) { return s.elements == 0; }},
      {"a tensor is 0-D", [](const Sizes& s) { return s.has_scalar; }},
      {"the inputs differ in shape", [](const Sizes& s) { return s.shapes_differ; }},
      {"the inputs have one shape", [](const Sizes& s) { return !s.shapes_differ; }},
      {"the last axis has one element", [](const Sizes& s) { return s.rank > 0 && s.last == 1; }},
      {"the last axis is odd", [](const Sizes& s) { return s.last % 2 != 0; }},
      {"the element count is odd", [](const Sizes& s) { return s.elements % 2 != 0; }}};
  const auto add = [&](std::string_view phrase, std::initializer_list<int64_t> numbers,
                       bool (*holds)(const Sizes&, int64_t)) {
    for (const int64_t n : numbers) {
      facts.push_back(
          {fmt::format(fmt::runtime(phrase), n), [=](const Sizes& s) { return holds(s, n); }});
    }
  };
  add("the last axis is not a multiple of {}", {4, 8, 16, 32, 64, 128, 256},
      [](const Sizes& s, int64_t n) { return s.last % n != 0; });
  add("the last axis is a multiple of {}", {32, 16, 8, 4},
      [](const Sizes& s, int64_t n) { return s.last % n == 0; });
  add("the last axis is longer than {}",
      {65535, 16384, 8192, 4096, 2048, 1024, 512, 256, 128, 64, 32, 16, 8, 1},
      [](const Sizes& s, int64_t n) { return s.last > n; });
  add("the last axis is shorter than {}", {4, 8, 16, 32},
      [](const Sizes& s, int64_t n) { return s.last < n; });
  add("the element count is not a multiple of {}", {4, 8, 16, 32, 256},
      [](const Sizes& s, int64_t n) { return s.elements % n != 0; });
  add("the row count is above {}", {65535, 1024, 1},
      [](const Sizes& s, int64_t n) { return s.rows > n; });
  add("there are more than {} elements",
      {2147483647, 1048575, 65535, 4096, 1024, 512, 256, 128, 64, 32},
      [](const Sizes& s, int64_t n) { return s.elements > n; });
  add("the rank is {} or more", {5, 4, 3, 2},
      [](const Sizes& s, int64_t n) { return s.rank >= n; });
  return facts;
}

const std::vector<Fact>& Facts() {
  static const std::vector<Fact> facts = MakeFacts();
  return facts;
}

const google::protobuf::RepeatedPtrField<v1::TensorInfo>& Operands(const v1::CaseResult& result) {
  return result.inputs().empty() ? result.outputs() : result.inputs();
}

uint64_t FactsOf(const google::protobuf::RepeatedPtrField<v1::TensorInfo>& operands) {
  if (operands.empty()) return 0;
  const auto& shape = operands[0].shape();
  Sizes sizes{.rank = shape.size()};
  for (const int64_t extent : shape) sizes.rows *= std::exchange(sizes.last, extent);
  sizes.elements = sizes.rows * sizes.last;
  for (const v1::TensorInfo& operand : operands) {
    sizes.shapes_differ |= !std::ranges::equal(operand.shape(), shape);
    sizes.has_scalar |= operand.shape().empty();
    if (std::ranges::count(operand.shape(), 0) > 0) return kEmptyFact;
  }
  uint64_t bits = 0;
  for (size_t i = 0; i < Facts().size(); ++i) bits |= uint64_t{Facts()[i].holds(sizes)} << i;
  return bits;
}

std::string VariantWords(const v1::CaseResult& result) {
  std::string words;
  for (const auto part : absl::StrSplit(result.variant(), ',', absl::SkipEmpty())) {
    const std::string_view word(part.data(), part.size());
    const bool plain = word.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos;
    if (plain && word != Name(result.layout())) (words += words.empty() ? "" : ",") += word;
  }
  return words;
}

struct Condition {
  std::string phrase;
  std::function<bool(const Traits&)> holds;
  bool is_axis = false;
  // A threshold can be fitted to any one shape, so one shape is no evidence for it.
  size_t least_shapes = 2;
  // The condition was fitted to this many of the failures, which are then no evidence for it.
  int64_t fitted_to = 1;
};

using Pass = const PassedTraits::value_type*;

// The chance that `failures` cases which are drawn at random all meet the condition.
double ChanceAtRandom(const Condition& condition, int64_t failures,
                      const std::vector<Pass>& passes) {
  int64_t all = 0;
  int64_t meeting = 0;
  for (const Pass pass : passes) {
    all += pass->second;
    meeting += condition.holds(pass->first) ? pass->second : 0;
  }
  double chance = 1;
  for (int64_t i = 1; i <= failures - condition.fitted_to && chance > kMostChanceAtRandom; ++i) {
    chance *= static_cast<double>(meeting + i) / static_cast<double>(all + i);
  }
  return chance;
}

Condition FacetCondition(const std::string& facet, const std::set<std::string>& values) {
  const auto holds = [&](const Traits& traits) {
    const auto found = traits.facets.find(facet);
    return found != traits.facets.end() && values.contains(found->second);
  };
  const std::string choices = fmt::to_string(fmt::join(values, " or "));
  Condition condition = {.phrase = fmt::format("only when {} is {}", facet, choices),
                         .holds = holds,
                         .fitted_to = std::ssize(values)};
  if (facet == kValuesFacet) condition.phrase = fmt::format("only in the {} variants", choices);
  if (const auto axis = std::ranges::find(kAxes, facet, &Axis::facet); axis != kAxes.end()) {
    condition.phrase = fmt::format(fmt::runtime(axis->phrase), choices);
    condition.is_axis = true;
  }
  return condition;
}

}  // namespace

std::vector<std::string_view> FactPhrases() {
  std::vector<std::string_view> phrases;
  for (const Fact& fact : Facts()) phrases.push_back(fact.phrase);
  return phrases;
}

Traits TraitsOf(const v1::CaseResult& result) {
  Traits traits{FactsOf(Operands(result)), {}};
  const std::array<std::string_view, kAxes.size()> values = {result.server(), Name(result.dtype()),
                                                             result.device(), Name(result.mode()),
                                                             Name(result.layout())};
  for (size_t i = 0; i < kAxes.size(); ++i) {
    if (!values[i].empty()) traits.facets.emplace(kAxes[i].facet, values[i]);
  }
  if (std::string words = VariantWords(result); !words.empty()) {
    traits.facets.emplace(kValuesFacet, std::move(words));
  }
  for (const std::string& attr : result.attrs()) {
    const size_t equals = attr.find('=');
    traits.facets.emplace(attr.substr(0, equals), attr.substr(equals + 1));
  }
  return traits;
}

void SharedTraits::Add(const v1::CaseResult& result) {
  const Traits traits = TraitsOf(result);
  ++cases_;
  facts_ &= traits.facts;
  if (!result.shrunk_inputs().empty()) facts_ &= FactsOf(result.shrunk_inputs());
  if (shapes_.empty()) {
    for (const auto& [facet, value] : traits.facets) facets_[facet];
  }
  for (auto entry = facets_.begin(); entry != facets_.end();) {
    const auto value = traits.facets.find(entry->first);
    if (value != traits.facets.end()) entry->second.insert(value->second);
    const bool shared = value != traits.facets.end() && entry->second.size() <= kMostValues;
    entry = shared ? std::next(entry) : facets_.erase(entry);
  }
  if (shapes_.size() >= kEnoughShapes) return;
  std::string shapes = fmt::to_string(fmt::join(result.attrs(), ","));
  for (const v1::TensorInfo& operand : Operands(result)) {
    shapes += fmt::format("[{}]", fmt::join(operand.shape(), ","));
  }
  shapes_.insert(std::move(shapes));
}

std::string SharedTraits::Contrast(const PassedTraits& passed) const {
  std::vector<Condition> conditions;
  for (const Axis& axis : kAxes) {
    const auto found = facets_.find(std::string(axis.facet));
    if (found != facets_.end()) conditions.push_back(FacetCondition(found->first, found->second));
  }
  for (size_t i = 0; i < Facts().size(); ++i) {
    if ((facts_ >> i & 1) == 0) continue;
    conditions.push_back({"only when " + Facts()[i].phrase,
                          [i](const Traits& traits) { return (traits.facts >> i & 1) != 0; }});
    if (i < kSpecialFacts) conditions.back().least_shapes = 1;
  }
  for (const auto& [facet, values] : facets_) {
    if (facet == kValuesFacet || (!facet.starts_with('#') && values.size() <= 2)) {
      conditions.push_back(FacetCondition(facet, values));
    }
  }

  // Each step takes the condition that rules out the most passes that are still unexplained.
  std::vector<Pass> left;
  for (const auto& pass : passed) left.push_back(&pass);
  // With nothing to compute, a case passes whatever the fault is.
  if ((facts_ & kEmptyFact) == 0) {
    std::erase_if(left, [](Pass pass) { return pass->first.facts == kEmptyFact; });
  }
  std::set<const Condition*> chosen;
  while (chosen.size() < kMostConditions) {
    const Condition* best = nullptr;
    ptrdiff_t fewest = std::ssize(left);
    for (const Condition& condition : conditions) {
      const ptrdiff_t kept =
          std::ranges::count_if(left, condition.holds, &PassedTraits::value_type::first);
      if (kept >= fewest) continue;
      const double chance = std::pow(static_cast<double>(kept) / left.size(), shapes_.size());
      const bool telling = chance <= kMostChance && shapes_.size() >= condition.least_shapes;
      if (!condition.is_axis && !telling) continue;
      if (ChanceAtRandom(condition, cases_, left) > kMostChanceAtRandom) continue;
      best = &condition;
      fewest = kept;
    }
    if (best == nullptr) break;
    chosen.insert(best);
    std::erase_if(left, [&](Pass pass) { return !best->holds(pass->first); });
  }
  std::string text;
  for (const Condition* condition : chosen) text += (text.empty() ? "" : ", ") + condition->phrase;
  return text;
}

}  // namespace assay
