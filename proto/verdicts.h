// What both ends of the API conclude from verdicts and job states.
#ifndef ASSAY_PROTO_VERDICTS_H_
#define ASSAY_PROTO_VERDICTS_H_

#include <cstdint>

#include "assay/v1/job.pb.h"

namespace assay {

inline bool IsFinal(v1::JobState state) { return state >= v1::JOB_STATE_FINISHED; }

inline bool CountsAsFailed(v1::Verdict verdict) {
  return verdict == v1::VERDICT_FAILED || verdict == v1::VERDICT_FLAKY;
}

// Skipped because the cases before it kept crashing or hanging, so it would likely have failed.
inline bool WasGivenUp(v1::SkipCause cause) {
  return cause == v1::SKIP_CAUSE_REPEATED_CRASHES || cause == v1::SKIP_CAUSE_REPEATED_HANGS;
}

// Of two `Job`s, or two `CaseRun`s.
template <typename T>
bool IsOlder(const T& a, const T& b) {
  return std::pair(a.create_time().seconds(), a.create_time().nanos()) <
         std::pair(b.create_time().seconds(), b.create_time().nanos());
}

void Tally(const v1::CaseResult& result, v1::Counts& counts);

void AddCounts(const v1::Counts& more, v1::Counts& counts);

int64_t Total(const v1::Counts& counts);

void MarkSkipped(v1::CaseResult& result, v1::SkipCause cause, std::string_view reason);

}  // namespace assay

#endif  // ASSAY_PROTO_VERDICTS_H_
