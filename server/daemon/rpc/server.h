// A gRPC listener, with the standard health and reflection services.
#ifndef ASSAY_SERVER_DAEMON_RPC_SERVER_H_
#define ASSAY_SERVER_DAEMON_RPC_SERVER_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "base/status.h"
#include "server/daemon/access/address.h"
#include "server/daemon/access/authenticator.h"

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace assay::daemon {

class RpcServer {
 public:
  // With no `service`, it answers health checks only.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(ListenAddress address,
                                                          const AccessOptions& access,
                                                          int64_t max_request_bytes,
                                                          std::shared_ptr<grpc::Service> service);
  ~RpcServer();

  // The address has the port that was bound, even if port 0 was asked for.
  const ListenAddress& address() const { return address_; }

  void SetHealth(const std::string& name, bool serving);
  // Every name is NOT_SERVING from now on.
  void MarkDraining();
  // Gives open calls `grace` to end, cancels them, and waits for their handlers. That never ends
  // while one is writing to a client that is suspended on a Unix socket.
  void Stop(std::chrono::milliseconds grace);

 private:
  RpcServer();

  ListenAddress address_;
  std::shared_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_RPC_SERVER_H_
