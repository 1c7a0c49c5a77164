// Checks on the fields of requests. Each error starts with the field's name.
#ifndef ASSAY_SERVER_DAEMON_RPC_REQUESTS_H_
#define ASSAY_SERVER_DAEMON_RPC_REQUESTS_H_

#include <string>
#include <string_view>

#include "assay/v1/history.pb.h"
#include "server/daemon/store/job_store.h"

namespace assay::daemon {

absl::Status CheckJobId(const std::string& id);
absl::Status CheckDigestField(std::string_view field, const std::string& digest);
absl::Status Check(const v1::JobFilter& filter);
absl::Status Check(const v1::GetCaseHistoryRequest& request);
absl::Status Check(const v1::GetLatestRunsRequest& request);

absl::StatusOr<Page> PageOf(int size, const std::string& token);

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_RPC_REQUESTS_H_
