#include "server/daemon/rpc/requests.h"

#include <absl/strings/numbers.h>
#include <google/protobuf/util/time_util.h>

#include "base/sha256.h"
#include "proto/names.h"

namespace assay::daemon {
namespace {

constexpr int kMaxPageSize = 1000;

}  // namespace

absl::Status CheckJobId(const std::string& id) {
  return id.empty() ? InvalidArgument("job_id: it is required") : absl::OkStatus();
}

absl::Status CheckDigestField(std::string_view field, const std::string& digest) {
  if (IsDigest(digest)) return absl::OkStatus();
  return InvalidArgument("{}: it must be 64 lower-case hexadecimal digits", field);
}

absl::Status Check(const v1::JobFilter& filter) {
  for (const int state : filter.states()) {
    if (Name(static_cast<v1::JobState>(state)).empty())
      return InvalidArgument("filter.states: {} is no state", state);
  }
  return WithContext(CheckLabels(filter.labels()), "filter.labels");
}

absl::Status Check(const v1::GetCaseHistoryRequest& request) {
  if (request.name().empty()) return InvalidArgument("name: it is required");
  return WithContext(CheckLabels(request.labels()), "labels");
}

absl::Status Check(const v1::GetLatestRunsRequest& request) {
  if (request.names_size() > kMaxPageSize)
    return InvalidArgument("names: has over {}", kMaxPageSize);
  const google::protobuf::Timestamp& time = request.end_time();
  if (time.seconds() < 0 ||
      time.seconds() > google::protobuf::util::TimeUtil::kTimestampMaxSeconds || time.nanos() < 0 ||
      time.nanos() >= std::nano::den) {
    return InvalidArgument("end_time: it is no time since 1970");
  }
  return WithContext(CheckLabels(request.labels()), "labels");
}

absl::StatusOr<Page> PageOf(int size, const std::string& token) {
  if (size < 0) return InvalidArgument("page_size: it must not be negative");
  Page page;
  if (size > 0) page.size = std::min(size, kMaxPageSize);
  if (!token.empty() && (!absl::SimpleAtoi(token, &page.start) || page.start <= 0)) {
    return InvalidArgument("page_token: it is not one that this call gave");
  }
  return page;
}

}  // namespace assay::daemon
