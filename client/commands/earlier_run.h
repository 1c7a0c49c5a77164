// The verdicts of a job or a JSON report, to compare another run with.
#ifndef ASSAY_CLIENT_COMMANDS_EARLIER_RUN_H_
#define ASSAY_CLIENT_COMMANDS_EARLIER_RUN_H_

#include <map>
#include <set>
#include <string>

#include "assay/v1/job.pb.h"
#include "client/commands/flags.h"

namespace assay::client {

// Its results have only their names, hosts, verdicts, reasons and hashes. `with_causes` adds their
// tests and checks, which take much more memory.
absl::StatusOr<v1::Report> ReportOrJob(const std::string& word, const ServerFlags& flags,
                                       bool with_causes = false);

class KnownFailures {
 public:
  explicit KnownFailures(const v1::Report& earlier);

  // Where both runs had the case on this host, only that counts.
  bool Has(const v1::CaseResult& result, const std::string& server) const;

 private:
  // The cases that failed or were given up.
  std::map<std::string, std::pair<v1::Verdict, v1::SkipCause>> troubled_;
  // By name and host, for the names in `troubled_`.
  std::set<std::pair<std::string, std::string>> passed_on_;
};

// The exit status that `later` would have had with `--known-failures` of `earlier`. It needs
// its causes.
int StatusGivenKnownFailures(const v1::Report& earlier, const v1::Report& later, bool allow_empty);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_COMMANDS_EARLIER_RUN_H_
