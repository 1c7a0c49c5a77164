// Whole messages between processes, with descriptors and with the sender's process id.
#ifndef ASSAY_SERVER_HOST_SPAWN_PACKETS_H_
#define ASSAY_SERVER_HOST_SPAWN_PACKETS_H_

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "base/fd.h"

namespace assay::host {

struct PacketPair {
  Fd ours;
  Fd theirs;
};

struct Packet {
  std::string text;
  // Linux vouches for it, and numbers it as this process does, even across a sandbox.
  pid_t sender;
};

absl::StatusOr<PacketPair> MakePacketPair();
// It does not wait for room. An error is UNAVAILABLE.
absl::Status SendPacket(int socket, std::string_view text, std::span<const int> fds);
// For `ours`. Nothing if the other end is closed, or none comes in time.
std::optional<Packet> ReceivePacket(int socket, Seconds patience);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_SPAWN_PACKETS_H_
