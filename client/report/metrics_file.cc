#include "client/report/metrics_file.h"

#include <unistd.h>

#include <cstdio>
#include <ctime>
#include <filesystem>
#include <map>
#include <tuple>

#include "proto/metric_labels.h"
#include "proto/verdicts.h"
#include "report/format.h"

namespace assay::client {
namespace {

std::string Gauge(std::string_view name, std::string_view help) {
  return fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", name, help);
}

// Every label's value is one of the daemon's own words, so none needs escaping.
class MetricsWriter : public Report {
 public:
  explicit MetricsWriter(std::string path) : path_(std::move(path)) {}

  void Add(const v1::CaseResult& result) override {
    ++cases_[{std::string(OpLabel(result)), DeviceKindOf(result.device()), result.mode(),
              result.verdict()}];
    if (CountsAsFailed(result.verdict())) ++failed_checks_[FailedCheck(result).name()];
  }

  absl::Status Finish(const RunResults& run) override {
    std::string text = Gauge("assay_run_cases", "Cases of the last run.");
    for (const auto& [key, count] : cases_) {
      const auto& [op, device, mode, verdict] = key;
      text += fmt::format(R"(assay_run_cases{{op="{}",device="{}",mode="{}",verdict="{}"}} {})", op,
                          DeviceKindName(device), ModeLabel(mode), Name(verdict), count) +
              "\n";
    }
    text += Gauge("assay_run_failed_checks", "Failed cases of the last run, by their first check.");
    for (const auto& [check, count] : failed_checks_) {
      text += fmt::format("assay_run_failed_checks{{check=\"{}\"}} {}\n", check, count);
    }
    const auto add = [&](std::string_view name, std::string_view help, double value) {
      text += Gauge(name, help) + fmt::format("{} {}\n", name, value);
    };
    add("assay_run_exit_status", "The exit status of the last run.", ExitStatus(run));
    add("assay_run_duration_seconds", "How long the last run took.", run.seconds);
    add("assay_run_end_time_seconds", "When the last run ended, in Unix time.", std::time(nullptr));
    return Replace(text);
  }

 private:
  // The collector may read at any moment, so it must never find half a file.
  absl::Status Replace(const std::string& text) const {
    namespace fs = std::filesystem;
    std::error_code ignored;
    const fs::file_status kind = fs::symlink_status(path_, ignored);
    if (fs::exists(kind) && !fs::is_regular_file(kind)) return WriteFile(path_, text);
    const std::string draft = fmt::format("{}.{}", path_, getpid());
    absl::Status status = WriteFile(draft, text);
    if (status.ok() && std::rename(draft.c_str(), path_.c_str()) != 0) status = SystemError(path_);
    fs::remove(draft, ignored);
    return status;
  }

  const std::string path_;
  std::map<std::tuple<std::string, int, v1::Mode, v1::Verdict>, int64_t> cases_;
  std::map<std::string, int64_t> failed_checks_;
};

}  // namespace

std::unique_ptr<Report> MetricsReport(std::string path) {
  return std::make_unique<MetricsWriter>(std::move(path));
}

}  // namespace assay::client
