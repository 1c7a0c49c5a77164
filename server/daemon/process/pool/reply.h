// Makes sense of the bytes that a runner sends, which may be anything.
#ifndef ASSAY_SERVER_DAEMON_PROCESS_POOL_REPLY_H_
#define ASSAY_SERVER_DAEMON_PROCESS_POOL_REPLY_H_

#include <cstdint>
#include <string_view>

#include "proto/runner/channel.h"
#include "server/daemon/process/spawn/child.h"
#include "server/harness/work/runners.h"

namespace assay::daemon {

inline constexpr size_t kMaxReplyBytes = 1 << 20;

// Takes one plan's answer, piece by piece. It does no I/O, so that it can be fuzzed.
class ReplyReader {
 public:
  explicit ReplyReader(uint64_t plan_id) : plan_id_(plan_id) {}

  // True once the bytes so far settle how the plan ended, which is then in `observation`. Unless
  // that is `kReplied`, its reply holds a crash at most. An error is the service's fault.
  absl::StatusOr<bool> Take(std::string_view bytes, harness::Observation& observation);

 private:
  uint64_t plan_id_;
  wire::FrameReader frames_{kMaxReplyBytes};
};

// For a runner that ended without an answer. An error is the service's fault.
absl::Status ObserveExit(const Exit& exit, harness::Observation& observation);

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_PROCESS_POOL_REPLY_H_
