// Makes sense of the bytes that a runner sends, which may be anything.
#ifndef ASSAY_SERVER_HOST_POOL_REPLY_H_
#define ASSAY_SERVER_HOST_POOL_REPLY_H_

#include <cstdint>
#include <string_view>

#include "proto/wire/channel.h"
#include "server/host/spawn/child.h"
#include "server/workload/runners.h"

namespace assay::host {

inline constexpr size_t kMaxReplyBytes = 1 << 20;

// Takes one request's answer, piece by piece. It does no I/O, so that it can be fuzzed.
class ReplyReader {
 public:
  explicit ReplyReader(uint64_t request_id) : request_id_(request_id) {}

  // True once the bytes so far settle how the request ended, which is then in `observation`. Unless
  // that is `kReplied`, its reply holds a crash at most. An error is the service's fault.
  absl::StatusOr<bool> Take(std::string_view bytes, Observation& observation);

  // What the runner said last about that.
  bool compiling() const { return compiling_; }

 private:
  uint64_t request_id_;
  bool compiling_ = false;
  wire::FrameReader frames_{kMaxReplyBytes};
};

// For a runner that ended without an answer. An error is the service's fault.
absl::Status ObserveExit(const Exit& exit, Observation& observation);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_POOL_REPLY_H_
