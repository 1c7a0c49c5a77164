// A run boiled down: counts for each test, failures by cause, and skips and warnings by reason.
#ifndef ASSAY_REPORT_DIGEST_H_
#define ASSAY_REPORT_DIGEST_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "assay/v1/job.pb.h"
#include "report/coverage.h"
#include "report/gpu_use.h"
#include "report/traits.h"

namespace assay {

// Cases of one test that failed, or ended in error, for one cause.
struct FailureGroup {
  int64_t count = 0;
  // The most useful case to look at: one that was shrunk if there is one, and otherwise a small
  // one.
  v1::CaseResult example;
  // The names of the first few cases.
  std::vector<std::string> names;
  SharedTraits traits;
};

struct TestDigest {
  v1::Counts counts;
  std::map<std::string, FailureGroup> failures;
  PassedTraits passed;
  Coverage coverage;
  GpuUse gpu_use;
};

struct Unjudged {
  int64_t elements = 0;
  int64_t cases = 0;
};

// A reason or a warning, and how many cases gave it.
struct Remark {
  int64_t count = 0;
  // These two come from the first case that gave it.
  std::string text;
  std::string test;
};

class Digest {
 public:
  // Whether the result is the first of a new group of failures.
  bool Add(const v1::CaseResult& result);

  using Failure = std::pair<const TestDigest*, const FailureGroup*>;
  // By test, but with those that are known or on the main branch at the end.
  std::vector<Failure> Failures() const;

  // A line for each pytest test that was given a GPU and skipped all of its cases.
  std::vector<std::string> WhySkippedOnGpu() const;

  // By "suite/test".
  const std::map<std::string, TestDigest>& tests() const { return tests_; }
  const std::map<std::pair<v1::SkipCause, std::string>, Remark>& skips() const { return skips_; }
  const std::map<std::string, Remark>& warnings() const { return warnings_; }
  const Unjudged& unjudged() const { return unjudged_; }
  int64_t expected_failures() const { return expected_failures_; }

 private:
  std::map<std::string, TestDigest> tests_;
  std::map<std::pair<v1::SkipCause, std::string>, Remark> skips_;
  std::map<std::string, Remark> warnings_;
  Unjudged unjudged_;
  int64_t expected_failures_ = 0;
};

// The same for the failures of a test that seem to have one cause.
std::string CauseOf(const v1::CaseResult& result);

// Such as "softmax/sweep: values, in 212 of 960 cases".
std::string Headline(const TestDigest& test, const FailureGroup& group);

}  // namespace assay

#endif  // ASSAY_REPORT_DIGEST_H_
