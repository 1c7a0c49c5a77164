#include "server/daemon/metrics/metrics.h"

#include <absl/strings/ascii.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/text_serializer.h>

#include "base/clock.h"
#include "base/version.h"
#include "proto/names.h"
#include "server/daemon/metrics/buckets.h"
#include "server/daemon/metrics/case_metrics.h"

namespace assay::daemon {
namespace {

using Counters = prometheus::Family<prometheus::Counter>;
using Gauges = prometheus::Family<prometheus::Gauge>;

constexpr std::array kRefusalCodes = {
    absl::StatusCode::kInvalidArgument, absl::StatusCode::kFailedPrecondition,
    absl::StatusCode::kResourceExhausted, absl::StatusCode::kUnauthenticated};

// These causes have series from the start, so that alerts can use them. The others appear when they
// first happen.
constexpr std::array kRestartCauses = {"crash", "timeout", "device_error", "lost", "error"};

prometheus::Labels CodeLabel(absl::StatusCode code) {
  return {{"code", absl::AsciiStrToLower(absl::StatusCodeToString(code))}};
}

prometheus::Labels StateLabel(v1::JobState state) { return {{"state", std::string(Name(state))}}; }

class PrometheusMetrics final : public Metrics, public prometheus::Collectable {
 public:
  explicit PrometheusMetrics(const std::vector<v1::Operator>& operators)
      : cases_(registry_, operators) {
    for (int state = v1::JOB_STATE_FINISHED; state <= v1::JobState_MAX; ++state) {
      jobs_.Add(StateLabel(static_cast<v1::JobState>(state)));
    }
    for (const absl::StatusCode code : kRefusalCodes) refusals_.Add(CodeLabel(code));
    AddGauges("assay_build_info", "Always 1; the label gives the daemon's version.")
        .Add({{"version", kVersion}})
        .Set(1);
    AddGauges("assay_start_time_seconds", "When the daemon started, in seconds since 1970.")
        .Add({})
        .SetToCurrentTime();
  }

  void CaseEnded(const v1::CaseResult& result) override { cases_.Count(result); }
  void JobStarted(Seconds queue_wait) override { queue_wait_.Observe(queue_wait.count()); }
  void JobEnded(v1::JobState state) override { jobs_.Add(StateLabel(state)).Increment(); }
  void RequestRefused(absl::StatusCode code) override {
    if (std::ranges::count(kRefusalCodes, code) > 0) refusals_.Add(CodeLabel(code)).Increment();
  }
  void CommitFailed() override { commit_failures_.Increment(); }

  void DeviceBusy(DeviceId device, Seconds time) override {
    (device.is_cpu() ? cpu_busy_ : busy_.Add({{"device", device.Name()}})).Increment(time.count());
  }
  void RunnerReplaced(DeviceId device, std::string_view cause) override {
    restarts_.Add({{"device", device.Name()}, {"cause", std::string(cause)}}).Increment();
  }
  void KernelBuilt(bool from_cache) override { (from_cache ? cached_ : compiled_).Increment(); }

  void SetReader(std::function<Readings()> read) override { read_ = std::move(read); }
  std::string Text() const override { return prometheus::TextSerializer().Serialize(Collect()); }

  std::vector<prometheus::MetricFamily> Collect() const override {
    const Readings now = read_();
    active_jobs_.Add(StateLabel(v1::JOB_STATE_PREPARING)).Set(now.preparing_jobs);
    active_jobs_.Add(StateLabel(v1::JOB_STATE_QUEUED)).Set(now.queued_jobs);
    active_jobs_.Add(StateLabel(v1::JOB_STATE_RUNNING)).Set(now.running_jobs);
    queued_cases_.Set(now.queued_cases);
    longest_wait_.Set(now.longest_queue_wait_seconds);
    free_disk_.Set(now.free_disk_bytes);
    for (const v1::DeviceStatus& device : now.devices) {
      healthy_.Add({{"device", device.name()}}).Set(device.healthy() ? 1 : 0);
      busy_.Add({{"device", device.name()}});
      for (const char* cause : kRestartCauses) {
        restarts_.Add({{"device", device.name()}, {"cause", cause}});
      }
    }
    return registry_.Collect();
  }

 private:
  Counters& AddCounters(const std::string& name, const std::string& help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry_);
  }
  Gauges& AddGauges(const std::string& name, const std::string& help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry_);
  }

  prometheus::Registry registry_;
  CaseMetrics cases_;
  std::function<Readings()> read_;

  Counters& jobs_ = AddCounters("assay_jobs_total", "Jobs that have ended.");
  Counters& busy_ = AddCounters("assay_device_busy_seconds_total",
                                "Time for which a device was held; for cpu, by all its runners.");
  prometheus::Counter& cpu_busy_ = busy_.Add({{"device", DeviceId::Cpu().Name()}});
  Counters& restarts_ = AddCounters("assay_runner_restarts_total", "Runners that were replaced.");
  Counters& builds_ = AddCounters("assay_kernel_builds_total", "Kernels that jobs needed built.");
  prometheus::Counter& compiled_ = builds_.Add({{"source", "compiler"}});
  prometheus::Counter& cached_ = builds_.Add({{"source", "cache"}});
  Counters& refusals_ = AddCounters("assay_refused_requests_total", "Calls that were refused.");
  prometheus::Counter& commit_failures_ =
      AddCounters("assay_commit_failures_total", "Attempts to store results that failed.").Add({});

  Gauges& active_jobs_ = AddGauges("assay_active_jobs", "Jobs that have not ended.");
  prometheus::Gauge& queued_cases_ =
      AddGauges("assay_queued_cases", "Cases of prepared jobs that have no verdict yet.").Add({});
  prometheus::Gauge& longest_wait_ =
      AddGauges("assay_longest_queue_wait_seconds", "The longest wait of a job still queued.")
          .Add({});
  Gauges& healthy_ = AddGauges("assay_device_healthy", "1 if a device is in service, else 0.");
  prometheus::Gauge& free_disk_ =
      AddGauges("assay_free_disk_bytes", "Free space on the state folder's disk.").Add({});

  prometheus::Histogram& queue_wait_ =
      prometheus::BuildHistogram()
          .Name("assay_queue_wait_seconds")
          .Help("Time from a job's being prepared to the start of its first case.")
          .Register(registry_)
          .Add({}, DurationBuckets(1e-3, {60, 900, 3600}));
};

class CivetEndpoint final : public MetricsEndpoint {
 public:
  CivetEndpoint(const std::shared_ptr<prometheus::Collectable>& metrics, const std::string& address)
      : metrics_(metrics), exposer_(address) {
    exposer_.RegisterCollectable(metrics);
  }
  int port() const override { return exposer_.GetListeningPorts().at(0); }
  void Disconnect() override { exposer_.RemoveCollectable(metrics_); }

 private:
  std::weak_ptr<prometheus::Collectable> metrics_;
  prometheus::Exposer exposer_;
};

}  // namespace

std::shared_ptr<Metrics> MakeMetrics(const std::vector<v1::Operator>& operators) {
  return std::make_shared<PrometheusMetrics>(operators);
}

absl::StatusOr<std::unique_ptr<MetricsEndpoint>> ServeMetrics(
    const std::shared_ptr<Metrics>& metrics, const std::string& address) {
  try {
    return std::make_unique<CivetEndpoint>(std::static_pointer_cast<PrometheusMetrics>(metrics),
                                           address);
  } catch (const std::exception&) {
    return Unavailable("cannot listen on {}: it is in use, or is no address of this host", address);
  }
}

}  // namespace assay::daemon
