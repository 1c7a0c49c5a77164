// Messages between the daemon and a runner: a 32-bit little-endian length, then that many bytes.
#ifndef ASSAY_PROTO_WIRE_CHANNEL_H_
#define ASSAY_PROTO_WIRE_CHANNEL_H_

#include <google/protobuf/message_lite.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "base/status.h"

namespace assay::wire {

// A runner inherits a connected Unix stream socket and its arena on these descriptors.
inline constexpr int kSocketFd = 3;
inline constexpr int kArenaFd = 4;

// `message` with its length in front.
std::string Frame(const google::protobuf::MessageLite& message);

// Cuts a byte stream into messages. It does no I/O, so each end waits in its own way.
class FrameReader {
 public:
  explicit FrameReader(size_t max_message_bytes) : max_message_bytes_(max_message_bytes) {}

  void Append(std::string_view bytes) { pending_.append(bytes); }
  bool empty() const { return pending_.empty(); }

  // False while the next message is incomplete. DATA_LOSS if it is too long or does not parse.
  absl::StatusOr<bool> Next(google::protobuf::MessageLite& message);

 private:
  size_t max_message_bytes_;
  std::string pending_;
};

}  // namespace assay::wire

#endif  // ASSAY_PROTO_WIRE_CHANNEL_H_
