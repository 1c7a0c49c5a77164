#include "server/daemon/metrics/case_metrics.h"

#include "proto/names.h"
#include "proto/verdicts.h"
#include "server/daemon/metrics/buckets.h"

namespace assay::daemon {

CaseMetrics::CaseMetrics(prometheus::Registry& registry, const std::vector<v1::Operator>& operators)
    : cases_(prometheus::BuildCounter()
                 .Name("assay_cases_total")
                 .Help("Cases that have a verdict.")
                 .Register(registry)) {
  for (const v1::Operator& op : operators) operators_.try_emplace(op.name());
  for (const char* other : {"custom", "gtest", "pytest"}) operators_.try_emplace(other);

  // Prometheus cannot see the increment that creates a series, so alerts need series that start at
  // 0.
  auto& verdicts = prometheus::BuildCounter()
                       .Name("assay_verdicts_total")
                       .Help("Cases that have a verdict, in series that exist from the start.")
                       .Register(registry);
  auto& durations = prometheus::BuildHistogram()
                        .Name("assay_case_duration_seconds")
                        .Help("Time to stage, launch and judge a case that ran.")
                        .Register(registry);
  for (int device = 0; device < kDeviceKinds; ++device) {
    const std::string name = DeviceKindName(device);
    durations_[device] = &durations.Add({{"device", name}}, DurationBuckets(1e-5, {60, 600}));
    for (int i = 0; i < kVerdicts; ++i) {
      const auto verdict = static_cast<v1::Verdict>(i + 1);
      verdicts_[device][i] =
          &verdicts.Add({{"device", name}, {"verdict", std::string(Name(verdict))}});
      if (device == 0) CasesOf("custom", device, v1::MODE_EAGER, verdict);
    }
  }

  auto& checks = prometheus::BuildCounter()
                     .Name("assay_failed_checks_total")
                     .Help("Checks that failed, in failed and flaky cases.")
                     .Register(registry);
  const auto add = [&](const std::string& name) {
    failed_checks_[name] = &checks.Add({{"check", name}});
  };
  for (const CheckRow& row : kCheckTable) {
    if (row.role != CheckRow::kClientOnly) add(std::string(row.name));
  }
  add("other");
}

void CaseMetrics::Count(const v1::CaseResult& result) {
  const int device = DeviceKindOf(result.device());
  const v1::Verdict verdict = Name(result.verdict()).empty() ? v1::VERDICT_ERROR : result.verdict();
  const v1::Mode mode = Name(result.mode()).empty() ? v1::MODE_UNSPECIFIED : result.mode();
  CasesOf(OpLabel(result), device, mode, verdict).Increment();
  verdicts_[device][verdict - 1]->Increment();
  if (verdict == v1::VERDICT_SKIPPED) return;

  const v1::Timings& timings = result.timings();
  durations_[device]->Observe(timings.stage_seconds() + timings.launch_seconds() +
                              timings.judge_seconds());
  if (!CountsAsFailed(verdict)) return;
  for (const v1::Check& check : result.checks()) {
    if (check.passed()) continue;
    const auto known = failed_checks_.find(check.name());
    (known != failed_checks_.end() ? known->second : failed_checks_.at("other"))->Increment();
  }
}

prometheus::Counter& CaseMetrics::CasesOf(std::string_view op, int device, v1::Mode mode,
                                          v1::Verdict verdict) {
  auto known = operators_.find(op);
  if (known == operators_.end()) known = operators_.find("custom");
  auto& slot = known->second[(device * kModes + mode) * kVerdicts + verdict - 1];
  // Two threads that race here get the same counter from the family.
  if (slot == nullptr) {
    slot = &cases_.Add({{"op", known->first},
                        {"device", DeviceKindName(device)},
                        {"mode", std::string(ModeLabel(mode))},
                        {"verdict", std::string(Name(verdict))}});
  }
  return *slot;
}

}  // namespace assay::daemon
