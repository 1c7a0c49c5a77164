// The details that go with a refusal, in gRPC's richer error model.
#ifndef ASSAY_SERVER_DAEMON_RPC_ERROR_DETAILS_H_
#define ASSAY_SERVER_DAEMON_RPC_ERROR_DETAILS_H_

#include <string>

#include "base/status.h"

namespace assay::daemon {

// A serialized google.rpc.Status, or nothing if the error has no details. `message` is the one that
// the caller gets.
std::string ErrorDetails(const absl::Status& status, const std::string& message);

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_RPC_ERROR_DETAILS_H_
