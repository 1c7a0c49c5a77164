// Connects each kind of test to the host that it runs on.
#ifndef ASSAY_SERVER_DAEMON_EXECUTION_HOST_EXECUTOR_H_
#define ASSAY_SERVER_DAEMON_EXECUTION_HOST_EXECUTOR_H_

#include <memory>

#include "server/daemon/jobs/executor.h"
#include "server/host/host_options.h"
#include "server/host/pool/events.h"

namespace assay::daemon {

// `events` must outlive the executor.
absl::StatusOr<std::unique_ptr<Executor>> MakeExecutor(host::HostOptions options,
                                                       const Limits& limits,
                                                       host::HostEvents& events);

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_EXECUTION_HOST_EXECUTOR_H_
