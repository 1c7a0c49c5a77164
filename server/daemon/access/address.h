// Where the daemon listens.
#ifndef ASSAY_SERVER_DAEMON_ACCESS_ADDRESS_H_
#define ASSAY_SERVER_DAEMON_ACCESS_ADDRESS_H_

#include <string>

#include "base/status.h"

namespace assay::daemon {

struct ListenAddress {
  // Takes "HOST:PORT", "[IPV6]:PORT", ":PORT" for every interface, or "unix:PATH".
  static absl::StatusOr<ListenAddress> Parse(const std::string& text);

  std::string Text() const;
  // Whether only this machine can reach it.
  bool IsLocal() const;

  // Either `socket_path` is set, or `host` and `port` are.
  std::string socket_path = {};
  std::string host = {};
  int port = 0;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_ACCESS_ADDRESS_H_
