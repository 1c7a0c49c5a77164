// What a group of failures has in common, that the cases which passed do not.
#ifndef ASSAY_REPORT_TRAITS_H_
#define ASSAY_REPORT_TRAITS_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "assay/v1/result.pb.h"

namespace assay {

// The features of a case that faults tend to depend on. Many cases have the same.
struct Traits {
  // A bit for each fact about the shapes, such as an odd last axis.
  uint64_t facts = 0;
  // Such as {"#dtype": "float16"}. Each attribute has an entry too, under its own name.
  std::map<std::string, std::string> facets;

  bool operator<(const Traits& other) const {
    return facts != other.facts ? facts < other.facts : facets < other.facets;
  }
};

// The facet with the words of a variant's name that say what its values are like.
inline constexpr std::string_view kValuesFacet = "#values";

// Such as "the last axis is odd", for each bit of `Traits::facts`.
std::vector<std::string_view> FactPhrases();

Traits TraitsOf(const v1::CaseResult& result);

// How many cases passed with each.
using PassedTraits = std::map<Traits, int64_t>;

// What holds for every one of a set of cases, in constant memory.
class SharedTraits {
 public:
  void Add(const v1::CaseResult& result);

  // Such as "only float16, only when the last axis is not a multiple of 8". It names the few
  // shared traits that best set these cases apart from `passed`, and is empty if none does.
  std::string Contrast(const PassedTraits& passed) const;

 private:
  int64_t cases_ = 0;
  uint64_t facts_ = ~uint64_t{0};
  // The values seen of each facet, as long as they are few.
  std::map<std::string, std::set<std::string>> facets_;
  // Cases that differ only in dtype, device, mode or layout are one piece of evidence on shapes.
  std::set<std::string> shapes_;
};

}  // namespace assay

#endif  // ASSAY_REPORT_TRAITS_H_
