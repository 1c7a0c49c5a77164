// Takes a run's results to the terminal and to every report that the flags ask for.
#ifndef ASSAY_CLIENT_COMMANDS_REPORTER_H_
#define ASSAY_CLIENT_COMMANDS_REPORTER_H_

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "client/commands/flags.h"
#include "client/commands/hosts.h"
#include "client/commands/precedents.h"
#include "client/report/bench.h"
#include "client/report/report_file.h"
#include "client/run/dispatch.h"
#include "report/digest.h"

namespace assay::client {

// Keeps references to `flags` and `hosts`.
class Reporter {
 public:
  // Fails if a report could not be written, so that no run is wasted.
  static absl::StatusOr<std::unique_ptr<Reporter>> Open(const Flags& flags, Hosts& hosts);

  Observer observer();

  // Returns the exit status.
  int Finish(RunResults run);

 private:
  Reporter(const Flags& flags, const Hosts& hosts) : flags_(flags), hosts_(hosts) {}

  absl::Status ReadMinPassed();
  absl::Status OpenReports();
  absl::Status Prepare(Connection& host, v1::CaseResult& result);
  void Add(const v1::CaseResult& result);
  void CheckComparisons(RunResults& run) const;
  std::string ExtrasText(const RunResults& run) const;

  const Flags& flags_;
  const Hosts& hosts_;
  std::unique_ptr<Precedents> precedents_;
  Digest digest_;
  std::vector<std::unique_ptr<Report>> reports_;
  std::optional<Baseline> baseline_;
  BenchTable timings_{nullptr};
  // `--min-passed` sets one of these.
  int64_t least_passed_ = 1;
  double least_share_passed_ = 0;
  // Not counting the cases that a test skips itself, or that need a device which nobody asked for.
  int64_t wanted_ = 0;
  std::atomic<int64_t> dumped_ = 0;
  int64_t announced_ = 0;
  int64_t timed_against_ = 0;
};

}  // namespace assay::client

#endif  // ASSAY_CLIENT_COMMANDS_REPORTER_H_
