// The metrics that every case updates, with their series found without a lock.
#ifndef ASSAY_SERVER_DAEMON_METRICS_CASE_METRICS_H_
#define ASSAY_SERVER_DAEMON_METRICS_CASE_METRICS_H_

#include <prometheus/counter.h>
#include <prometheus/family.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <array>
#include <atomic>
#include <map>
#include <string>
#include <vector>

#include "assay/v1/job.pb.h"
#include "proto/metric_labels.h"

namespace assay::daemon {

class CaseMetrics {
 public:
  CaseMetrics(prometheus::Registry& registry, const std::vector<v1::Operator>& operators);

  void Count(const v1::CaseResult& result);

 private:
  static constexpr int kModes = 3;
  static constexpr int kVerdicts = 5;
  // One operator's series. They are made on first use, as most never occur.
  using Series = std::array<std::atomic<prometheus::Counter*>, kDeviceKinds * kModes * kVerdicts>;

  prometheus::Counter& CasesOf(std::string_view op, int device, v1::Mode mode, v1::Verdict verdict);

  prometheus::Family<prometheus::Counter>& cases_;
  std::map<std::string, Series, std::less<>> operators_;
  std::array<std::array<prometheus::Counter*, kVerdicts>, kDeviceKinds> verdicts_ = {};
  std::array<prometheus::Histogram*, kDeviceKinds> durations_ = {};
  std::map<std::string, prometheus::Counter*, std::less<>> failed_checks_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_METRICS_CASE_METRICS_H_
