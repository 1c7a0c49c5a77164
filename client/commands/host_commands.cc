// The commands that describe a host.
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include <cmath>
#include <ctime>
#include <map>

#include "base/text.h"
#include "client/commands/commands.h"
#include "client/commands/hosts.h"
#include "report/environment.h"
#include "report/format.h"

namespace assay::client {
namespace {

std::string HostText(const v1::Host& host) {
  Table facts;
  for (const auto& [label, value] : EnvironmentRows(host.environment())) {
    facts.Add({label, value.empty() ? "none" : value});
  }
  if (!host.owner().empty()) facts.Add({"you are", host.owner()});
  const std::string& refusal = host.uploaded_code_refusal();
  facts.Add({"uploaded code", !refusal.empty()   ? "refused: " + refusal
                              : host.sandboxed() ? "runs in a sandbox"
                                                 : "runs with no sandbox"});
  if (!host.sandbox_weakness().empty()) facts.Add({"but", host.sandbox_weakness()});
  if (!host.python_environments().empty())
    facts.Add({"python", fmt::to_string(fmt::join(host.python_environments(), ", "))});
  Table devices;
  for (const v1::DeviceStatus& device : host.devices()) {
    devices.Add({device.name(), device.healthy() ? "healthy" : "unavailable: " + device.reason()});
  }
  Table detectors;
  for (const v1::Detector& detector : host.detectors()) {
    detectors.Add({detector.name(), detector.works() ? "works" : "not used: " + detector.reason()});
  }
  const std::string on_gpus =
      host.detectors().empty() ? "" : "\nGPU detectors\n" + Prefixed("  ", detectors.Text());
  Table limits("<>");
  for (const auto& [name, limit] : std::map(host.limits().begin(), host.limits().end())) {
    const bool bytes = name.find("bytes") != std::string::npos;
    limits.Add({name, bytes ? BytesText(limit) : Grouped(limit)});
  }
  return facts.Text() + "\nDevices\n" + Prefixed("  ", devices.Text()) + on_gpus + "\nLimits\n" +
         Prefixed("  ", limits.Text());
}

// Parses the daemon's own metrics. Their label values never need escaping.
class Samples {
 public:
  explicit Samples(const std::string& text) : lines_(absl::StrSplit(text, '\n')) {}

  // A metric's sums, by the value of `label`. With no label, all go under "".
  std::map<std::string, double> By(const std::string& name, const std::string& label) const {
    std::map<std::string, double> sums;
    for (const std::string& line : lines_) {
      double value = 0;
      if (line.substr(0, line.find_first_of("{ ")) != name ||
          !absl::SimpleAtod(line.substr(line.rfind(' ') + 1), &value)) {
        continue;
      }
      const size_t found = label.empty() ? std::string::npos : line.find(label + "=\"");
      const size_t start = found + label.size() + 2;
      sums[found == std::string::npos ? "" : line.substr(start, line.find('"', start) - start)] +=
          value;
    }
    return sums;
  }

  double Sum(const std::string& name) const { return By(name, "")[""]; }

  // Such as "3 failed, 20 passed".
  std::string Breakdown(const std::string& name, const std::string& label) const {
    Words parts;
    for (const auto& [word, count] : By(name, label)) {
      if (count > 0) parts.push_back(Grouped(std::llround(count)) + " " + word);
    }
    return parts.empty() ? "none" : fmt::to_string(fmt::join(parts, ", "));
  }

  std::string Mean(const std::string& histogram) const {
    const double count = Sum(histogram + "_count");
    return count > 0 ? SecondsText(Sum(histogram + "_sum") / count) + " on average" : "none yet";
  }

 private:
  Words lines_;
};

std::string MetricsSummary(const Samples& samples) {
  Table table;
  const double age =
      static_cast<double>(std::time(nullptr)) - samples.Sum("assay_start_time_seconds");
  table.Add({"up for", SecondsText(std::max(0.0, std::round(age)))});
  table.Add({"cases", samples.Breakdown("assay_cases_total", "verdict")});
  table.Add({"failed checks", samples.Breakdown("assay_failed_checks_total", "check")});
  table.Add({"jobs ended", samples.Breakdown("assay_jobs_total", "state")});
  table.Add({"queue", fmt::format("{} of {}",
                                  Counted(std::llround(samples.Sum("assay_queued_cases")), "case"),
                                  Counted(std::llround(samples.Sum("assay_active_jobs")), "job"))});
  table.Add({"queue wait", samples.Mean("assay_queue_wait_seconds")});
  table.Add({"case time", samples.Mean("assay_case_duration_seconds")});
  table.Add({"runner restarts", samples.Breakdown("assay_runner_restarts_total", "cause")});
  std::map<std::string, double> busy = samples.By("assay_device_busy_seconds_total", "device");
  for (const auto& [device, healthy] : samples.By("assay_device_healthy", "device")) {
    table.Add({device, fmt::format("{}, busy for {}", healthy > 0 ? "healthy" : "unavailable",
                                   SecondsText(busy[device]))});
  }
  return table.Text();
}

}  // namespace

absl::StatusOr<int> InfoCommand(const Flags& flags) {
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, Hosts::NamedOrPrivate(flags.server));
  return hosts.PrintEach([](Connection& connection) -> absl::StatusOr<std::string> {
    ASSAY_ASSIGN_OR_RETURN(const v1::Host host, connection.GetHost());
    return HostText(host);
  });
}

absl::StatusOr<int> MetricsCommand(const Flags& flags) {
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, Hosts::NamedOrPrivate(flags.server));
  return hosts.PrintEach([&](Connection& host) -> absl::StatusOr<std::string> {
    ASSAY_ASSIGN_OR_RETURN(const std::string text, host.GetMetrics());
    return flags.prometheus ? text : MetricsSummary(Samples(text));
  });
}

}  // namespace assay::client
