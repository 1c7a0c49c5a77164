// From flags to the spec of a job.
#ifndef ASSAY_CLIENT_COMMANDS_SPEC_H_
#define ASSAY_CLIENT_COMMANDS_SPEC_H_

#include "client/commands/flags.h"
#include "client/commands/hosts.h"

namespace assay::client {

v1::RunOptions::Dumps DumpsWanted(const ReportFlags& flags);

// Makes the whole spec except the suite of `--builtin`, which needs a host's list of operators.
absl::StatusOr<v1::JobSpec> MakeSpec(const Flags& flags, Uploads& uploads);
absl::Status AddBuiltinSuite(const CaseFlags& flags, Hosts& hosts, v1::JobSpec& spec);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_COMMANDS_SPEC_H_
