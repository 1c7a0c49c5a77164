// What the daemon tells Prometheus.
#ifndef ASSAY_SERVER_DAEMON_METRICS_METRICS_H_
#define ASSAY_SERVER_DAEMON_METRICS_METRICS_H_

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "assay/v1/job.pb.h"
#include "base/clock.h"
#include "base/status.h"
#include "server/host/pool/events.h"

namespace assay::daemon {

// What is measured at each scrape, rather than counted as it happens.
struct Readings {
  int64_t preparing_jobs = 0;
  int64_t queued_jobs = 0;
  int64_t running_jobs = 0;
  int64_t queued_cases = 0;
  double longest_queue_wait_seconds = 0;
  int64_t free_disk_bytes = 0;
  std::vector<v1::DeviceStatus> devices;
};

// Safe to use from several threads. Every label takes its values from a fixed list.
class Metrics : public host::HostEvents {
 public:
  virtual void CaseEnded(const v1::CaseResult& result) = 0;
  virtual void JobStarted(Seconds queue_wait) = 0;
  virtual void JobEnded(v1::JobState state) = 0;
  virtual void RequestRefused(absl::StatusCode code) = 0;
  virtual void CommitFailed() = 0;

  // Call it once, before anything is scraped.
  virtual void SetReader(std::function<Readings()> read) = 0;
  // In Prometheus's text format.
  virtual std::string Text() const = 0;
};

std::shared_ptr<Metrics> MakeMetrics(const std::vector<v1::Operator>& operators);

// Serves /metrics for as long as it lasts.
class MetricsEndpoint {
 public:
  virtual ~MetricsEndpoint() = default;
  virtual int port() const = 0;
  // Reads no metrics from now on. This is quick, whereas destroying the server takes seconds.
  virtual void Disconnect() = 0;
};

// `metrics` must come from `MakeMetrics`. `address` is "IP:PORT".
absl::StatusOr<std::unique_ptr<MetricsEndpoint>> ServeMetrics(
    const std::shared_ptr<Metrics>& metrics, const std::string& address);

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_METRICS_METRICS_H_
