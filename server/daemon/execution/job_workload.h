// A job's workloads, one for each kind of test, as a single one.
#ifndef ASSAY_SERVER_DAEMON_EXECUTION_JOB_WORKLOAD_H_
#define ASSAY_SERVER_DAEMON_EXECUTION_JOB_WORKLOAD_H_

#include <memory>
#include <vector>

#include "server/workload/workload.h"

namespace assay::daemon {

// Each part numbers its cases and batches from 0. The joined workload numbers them consecutively
// across the parts.
std::unique_ptr<Workload> JoinWorkloads(std::vector<std::unique_ptr<Workload>> parts);

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_EXECUTION_JOB_WORKLOAD_H_
