// Tells a host that is full for now from a request that is too large. Both are RESOURCE_EXHAUSTED.
#ifndef ASSAY_BASE_NO_ROOM_H_
#define ASSAY_BASE_NO_ROOM_H_

#include "base/status.h"

namespace assay {

// The trailing metadata that carries the difference over gRPC.
inline constexpr char kRetryKey[] = "assay-retry";
inline constexpr char kRetryLater[] = "later";

inline absl::Status AsNoRoom(absl::Status status) {
  status.SetPayload(kRetryKey, absl::Cord(kRetryLater));
  return status;
}

template <typename... Args>
absl::Status NoRoom(fmt::format_string<Args...> format, Args&&... args) {
  return AsNoRoom(ResourceExhausted(format, std::forward<Args>(args)...));
}

inline bool IsNoRoom(const absl::Status& status) {
  return status.GetPayload(kRetryKey).has_value();
}

// The same kind of error with another message.
inline absl::Status Reworded(const absl::Status& status, const std::string& message) {
  const absl::Status reworded(status.code(), message);
  return IsNoRoom(status) ? AsNoRoom(reworded) : reworded;
}

// Whether the request is too large ever to be accepted, so that a retry is useless.
inline bool IsTooLarge(const absl::Status& status) {
  return absl::IsResourceExhausted(status) && !IsNoRoom(status);
}

}  // namespace assay

#endif  // ASSAY_BASE_NO_ROOM_H_
