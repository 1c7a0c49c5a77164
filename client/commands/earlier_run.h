// The verdicts of a job or a JSON report, to compare another run with.
#ifndef ASSAY_CLIENT_COMMANDS_EARLIER_RUN_H_
#define ASSAY_CLIENT_COMMANDS_EARLIER_RUN_H_

#include <set>
#include <string>

#include "assay/v1/job.pb.h"
#include "client/commands/flags.h"

namespace assay::client {

// Its results have only their names, hosts, verdicts, reasons and hashes.
absl::StatusOr<v1::Report> ReportOrJob(const std::string& word, const ServerFlags& flags);

class KnownFailures {
 public:
  explicit KnownFailures(const v1::Report& earlier);

  // Where both runs had the case on this host, only that counts.
  bool Has(const std::string& name, const std::string& server) const;

 private:
  std::set<std::string> failed_;
  // By name and host, for the names in `failed_`.
  std::set<std::pair<std::string, std::string>> passed_on_;
};

// The exit status that `later` would have had with `--known-failures` of `earlier`.
int StatusGivenKnownFailures(const v1::Report& earlier, const v1::Report& later, bool allow_empty);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_COMMANDS_EARLIER_RUN_H_
