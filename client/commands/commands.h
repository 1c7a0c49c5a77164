// The commands. Each returns its exit status, or an error that stands for one.
#ifndef ASSAY_CLIENT_COMMANDS_COMMANDS_H_
#define ASSAY_CLIENT_COMMANDS_COMMANDS_H_

#include "base/status.h"
#include "client/commands/flags.h"

namespace assay::client {

// Parses the arguments, runs the command and reports any error.
int Main(int argc, char** argv);

// Implements both `run` and `bench`.
absl::StatusOr<int> RunCommand(const Flags& flags);
absl::StatusOr<int> SubmitCommand(const Flags& flags);
absl::StatusOr<int> WaitCommand(const Flags& flags);
absl::StatusOr<int> RerunCommand(const Flags& flags);

absl::StatusOr<int> CancelCommand(const Flags& flags);
absl::StatusOr<int> DeleteCommand(const Flags& flags);
absl::StatusOr<int> ShowCommand(const Flags& flags);
absl::StatusOr<int> DiffCommand(const Flags& flags);

absl::StatusOr<int> JobsCommand(const Flags& flags);
absl::StatusOr<int> HistoryCommand(const Flags& flags);
absl::StatusOr<int> FlakyCommand(const Flags& flags);

absl::StatusOr<int> TrustCommand(const Flags& flags);
absl::StatusOr<int> InfoCommand(const Flags& flags);
absl::StatusOr<int> MetricsCommand(const Flags& flags);

absl::StatusOr<int> OpsCommand(const Flags& flags);
absl::StatusOr<int> NewCommand(const Flags& flags);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_COMMANDS_COMMANDS_H_
