#include "proto/verdicts.h"

#include <string>

namespace assay {

void Tally(const v1::CaseResult& result, v1::Counts& counts) {
  switch (result.verdict()) {
    case v1::VERDICT_PASSED:
      counts.set_passed(counts.passed() + 1);
      break;
    case v1::VERDICT_FAILED:
      counts.set_failed(counts.failed() + 1);
      break;
    case v1::VERDICT_FLAKY:
      counts.set_flaky(counts.flaky() + 1);
      break;
    case v1::VERDICT_SKIPPED:
      counts.set_skipped(counts.skipped() + 1);
      break;
    default:
      counts.set_errors(counts.errors() + 1);
  }
  if (result.skip_cause() == v1::SKIP_CAUSE_REQUIRED_DEVICE_MISSING) {
    counts.set_required_device_missing(counts.required_device_missing() + 1);
  }
}

void AddCounts(const v1::Counts& more, v1::Counts& counts) {
  counts.set_passed(counts.passed() + more.passed());
  counts.set_failed(counts.failed() + more.failed());
  counts.set_flaky(counts.flaky() + more.flaky());
  counts.set_skipped(counts.skipped() + more.skipped());
  counts.set_errors(counts.errors() + more.errors());
  counts.set_required_device_missing(counts.required_device_missing() +
                                     more.required_device_missing());
}

int64_t Total(const v1::Counts& counts) {
  return counts.passed() + counts.failed() + counts.flaky() + counts.skipped() + counts.errors();
}

void MarkSkipped(v1::CaseResult& result, v1::SkipCause cause, std::string_view reason) {
  result.set_verdict(v1::VERDICT_SKIPPED);
  result.set_skip_cause(cause);
  result.set_reason(std::string(reason));
}

}  // namespace assay
