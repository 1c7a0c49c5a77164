// How much of a test its kernel took on, and what it never met because it refused the cases.
#ifndef ASSAY_REPORT_COVERAGE_H_
#define ASSAY_REPORT_COVERAGE_H_

#include <map>
#include <set>
#include <string>

#include "report/traits.h"

namespace assay {

class Coverage {
 public:
  // Counts the kernel cases that were judged or refused.
  void Add(const v1::CaseResult& result, const Traits& traits);

  // Whether it refused most cases even of the dtypes that it takes.
  bool IsThin() const;
  // For one that is thin.
  std::string Warning() const;

  // Such as "a case in which the last axis is odd; dtype float16". It is empty if the
  // kernel met all kinds of case, or none.
  std::string NeverMet() const;

 private:
  struct Tally {
    int64_t judged = 0;
    int64_t refused = 0;
  };

  Tally OfDTypesTaken() const;
  std::vector<std::string> ShapesNeverMet(std::map<uint64_t, int64_t> refused) const;

  std::map<std::string, Tally> by_dtype_;
  uint64_t facts_met_ = 0;
  std::map<std::string, std::set<std::string>> facets_met_;
  std::map<Traits, int64_t> refused_;
};

}  // namespace assay

#endif  // ASSAY_REPORT_COVERAGE_H_
