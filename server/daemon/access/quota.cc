#include "server/daemon/access/quota.h"

#include "base/no_room.h"

namespace assay::daemon {

absl::StatusOr<Quota::Ticket> Quota::Take(const std::string& owner) {
  const std::lock_guard lock(mutex_);
  int64_t& held = held_[owner];
  if (held >= limit_) {
    return NoRoom("'{}' has reached {}, which is {}", owner, name_, limit_);
  }
  ++held;
  return Ticket(&held, [this](int64_t* count) {
    const std::lock_guard relock(mutex_);
    --*count;
  });
}

}  // namespace assay::daemon
