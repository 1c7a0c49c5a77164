#include "server/daemon/rpc/error_details.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/no_room.h"
#include "server/daemon/jobs/size_caps.h"
#include "wire/daemon.pb.h"

namespace assay::daemon {
namespace {

constexpr int kRetrySeconds = 5;
// The details repeat the message, and share 8 KiB of metadata with it.
constexpr size_t kMostDetailBytes = 200;

// A refusal starts with its field. One about a test starts with the test's origin instead, and ends
// with its place: see `InTest`.
std::string FieldNamedBy(const std::string& message) {
  constexpr std::string_view kPlace = " (in suites[";
  std::string field = message.substr(0, message.find(": "));
  if (const size_t at = message.rfind(kPlace); at != std::string::npos && message.ends_with("])")) {
    field = message.substr(at + kPlace.find('s'));
    field.pop_back();
  }
  const auto suits_a_path = [](char letter) {
    return absl::ascii_isalnum(letter) ||
           std::string_view("_.[]").find(letter) != std::string::npos;
  };
  if (field.size() > kMostDetailBytes || !std::ranges::all_of(field, suits_a_path)) return "";
  return field;
}

}  // namespace

std::string ErrorDetails(const absl::Status& status, const std::string& message) {
  wire::RpcStatus details;
  details.set_code(static_cast<int>(status.code()));
  details.set_message(message);
  const auto with = [&](const std::string& type, const google::protobuf::MessageLite& detail) {
    wire::RpcStatus::Any& any = *details.add_details();
    any.set_type_url("type.googleapis.com/google.rpc." + type);
    any.set_value(detail.SerializeAsString());
    return details.SerializeAsString();
  };
  if (IsNoRoom(status) || absl::IsUnavailable(status)) {
    wire::RetryInfo retry;
    retry.mutable_retry_delay()->set_seconds(kRetrySeconds);
    return with("RetryInfo", retry);
  }
  if (!absl::IsInvalidArgument(status)) return "";
  wire::BadRequest request;
  wire::BadRequest::FieldViolation& violation = *request.add_field_violations();
  violation.set_field(FieldNamedBy(Message(status)));
  violation.set_description(Capped(message, kMostDetailBytes));
  return with("BadRequest", request);
}

}  // namespace assay::daemon
