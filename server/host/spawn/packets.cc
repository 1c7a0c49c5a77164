#include "server/host/spawn/packets.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <vector>

#include "base/status.h"
#include "server/host/spawn/scratch.h"

namespace assay::host {

absl::StatusOr<PacketPair> MakePacketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return SystemError("cannot make a socket");
  }
  PacketPair pair = {Fd(ends[0]), Fd(ends[1])};
  const int yes = 1;
  if (setsockopt(pair.ours.get(), SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes) != 0) {
    return SystemError("cannot ask a socket for its senders");
  }
  return pair;
}

absl::Status SendPacket(int socket, std::string_view text, std::span<const int> fds) {
  iovec bytes = {const_cast<char*>(text.data()), text.size()};
  std::vector<char> control(CMSG_SPACE(fds.size_bytes()));
  msghdr message = {};
  message.msg_iov = &bytes;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  cmsghdr& rights = *CMSG_FIRSTHDR(&message);
  rights.cmsg_len = CMSG_LEN(fds.size_bytes());
  rights.cmsg_level = SOL_SOCKET;
  rights.cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(&rights), fds.data(), fds.size_bytes());
  if (sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0) return absl::OkStatus();
  return AsServiceFault(SystemError("cannot reach the fork server"));
}

std::optional<Packet> ReceivePacket(int socket, Seconds patience) {
  pollfd ready = {socket, POLLIN, 0};
  if (TEMP_FAILURE_RETRY(poll(&ready, 1, static_cast<int>(patience.count() * 1000))) <= 0) {
    return std::nullopt;
  }
  std::array<char, 4096> text;
  iovec bytes = {text.data(), text.size()};
  // There is no room for descriptors, so any that are sent are dropped.
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control = {};
  msghdr message = {};
  message.msg_iov = &bytes;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  const ssize_t size = recvmsg(socket, &message, MSG_DONTWAIT);
  const cmsghdr* header = size > 0 ? CMSG_FIRSTHDR(&message) : nullptr;
  if (header == nullptr || header->cmsg_type != SCM_CREDENTIALS) return std::nullopt;
  ucred sender = {};
  std::memcpy(&sender, CMSG_DATA(header), sizeof sender);
  return Packet{std::string(text.data(), size), sender.pid};
}

}  // namespace assay::host
