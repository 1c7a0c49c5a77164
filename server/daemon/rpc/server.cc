#include "server/daemon/rpc/server.h"

#include <absl/synchronization/mutex.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <limits>

#include "grpc/health/v1/health.pb.h"

namespace assay::daemon {
namespace {

std::shared_ptr<grpc::ServerCredentials> CredentialsFor(const AccessOptions& access) {
  if (!access.UsesTls()) return grpc::InsecureServerCredentials();
  constexpr unsigned kReloadSeconds = 1;
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          access.tls_key, access.tls_cert, access.client_ca, kReloadSeconds));
  options.watch_identity_key_cert_pairs();
  if (!access.client_ca.empty()) {
    options.watch_root_certs();
    // A certificate is requested but not required: a caller may have a token instead, and health
    // checks need neither.
    options.set_cert_request_type(GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

void SetConnectionRules(grpc::ServerBuilder& builder) {
  // Otherwise two daemons could share a port, and each get some of a client's calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Clients ping every 10 s. gRPC's default would disconnect them for it.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  // The daemon's own pings free the threads of watchers whose machines have vanished.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 30'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
}

}  // namespace

RpcServer::RpcServer() = default;

RpcServer::~RpcServer() { Stop({}); }

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(
    ListenAddress address, const AccessOptions& access, int64_t max_request_bytes,
    std::shared_ptr<grpc::Service> service) {
  // Debian's Abseil is built to check every lock for deadlocks, and gRPC takes many.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  // Reflection can describe only the messages that are linked in.
  grpc::health::v1::HealthCheckRequest::descriptor();

  const std::string requested = address.Text();
  grpc::ServerBuilder builder;
  builder.AddListeningPort(requested, CredentialsFor(access), &address.port);
  // gRPC's limit is set above the daemon's, so that a request that is somewhat too large gets a
  // refusal that names max_request_bytes.
  builder.SetMaxReceiveMessageSize(static_cast<int>(
      std::min<int64_t>(2 * max_request_bytes + (4 << 20), std::numeric_limits<int>::max())));
  SetConnectionRules(builder);
  if (service != nullptr) builder.RegisterService(service.get());

  std::unique_ptr<RpcServer> server(new RpcServer);
  server->server_ = builder.BuildAndStart();
  if (server->server_ == nullptr) {
    return Unavailable("cannot listen on {}: it is in use, or is no address of this host",
                       requested);
  }
  server->address_ = std::move(address);
  server->service_ = std::move(service);
  return server;
}

void RpcServer::SetHealth(const std::string& name, bool serving) {
  server_->GetHealthCheckService()->SetServingStatus(name, serving);
}

void RpcServer::MarkDraining() { server_->GetHealthCheckService()->Shutdown(); }

void RpcServer::Stop(std::chrono::milliseconds grace) {
  if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now() + grace);
}

}  // namespace assay::daemon
