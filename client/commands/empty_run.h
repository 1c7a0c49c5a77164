// Finds out which flag left a run with no cases.
#ifndef ASSAY_CLIENT_COMMANDS_EMPTY_RUN_H_
#define ASSAY_CLIENT_COMMANDS_EMPTY_RUN_H_

#include <string>

#include "client/connection/connection.h"

namespace assay::client {

// Such as "--dtype removes them all"; empty if no flag is to blame. It lists the cases again
// without each flag, on a host that has the spec's files.
std::string WhyNoCases(const v1::JobSpec& spec, Connection& host);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_COMMANDS_EMPTY_RUN_H_
