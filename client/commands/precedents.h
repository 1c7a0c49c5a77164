// Marks a run's failures with what earlier runs say of them.
#ifndef ASSAY_CLIENT_COMMANDS_PRECEDENTS_H_
#define ASSAY_CLIENT_COMMANDS_PRECEDENTS_H_

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "client/commands/earlier_run.h"
#include "client/commands/hosts.h"
#include "report/precedent.h"

namespace assay::client {

// Safe to use from several threads.
class Precedents {
 public:
  // Reads what `--known-failures` names, if that is a job or a report.
  static absl::StatusOr<std::unique_ptr<Precedents>> Open(const Flags& flags, Hosts& hosts);

  // Sets `on_main` and `known_failure`. A history that cannot be asked excuses nothing.
  void Mark(Connection& host, const v1::Job& job, Results& results);

 private:
  Precedents() = default;

  absl::Status ReadKnown(const Flags& flags);
  // Shards move between hosts from run to run, so the newest answer of any host counts.
  absl::StatusOr<v1::GetLatestRunsResponse> Ask(Connection& own,
                                                const v1::GetLatestRunsRequest& request);
  void MarkKnown(Connection& host, const v1::Job& job, Failures failures);
  void SayOnce(const std::string& notice);

  // None with a private daemon, which has no history.
  std::vector<Connection*> hosts_;
  bool each_host_ = false;
  std::optional<KnownFailures> known_;
  Labels known_labels_;

  std::mutex mutex_;
  std::set<Connection*> silent_;
  std::set<std::string> said_;
};

}  // namespace assay::client

#endif  // ASSAY_CLIENT_COMMANDS_PRECEDENTS_H_
