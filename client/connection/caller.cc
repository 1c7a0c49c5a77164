#include "client/connection/caller.h"

#include <absl/synchronization/mutex.h>

#include <cstdlib>
#include <optional>
#include <thread>

#include "base/clock.h"
#include "base/no_room.h"

namespace assay::client {
namespace {

std::shared_ptr<grpc::Channel> MakeChannel(const Endpoint& endpoint,
                                           const ConnectionOptions& options) {
  // We report each failure ourselves, so gRPC's log would only repeat it.
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);
  // Debian's Abseil is built to check every lock for deadlocks, and gRPC takes many.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // gRPC is never shut down, because that takes longer than a small run does.
  grpc_init();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // Despite its name, this is how long one attempt to connect may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);
  // A proxy would take a token off this machine.
  if (endpoint.local || IsExemptFromProxy(endpoint))
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (options.tls && !endpoint.tls_name.empty()) {
    arguments.SetSslTargetNameOverride(endpoint.tls_name);
  }
  const auto credentials =
      options.tls ? grpc::SslCredentials({options.ca, options.key, options.certificate})
                  : grpc::InsecureChannelCredentials();
  return grpc::CreateCustomChannel(endpoint.target, credentials, arguments);
}

// Keeps the first channel open until exit. Closing the last channel would wait about 4 ms for
// gRPC's threads, just before the process exits anyway.
void KeepUntilExit(const std::shared_ptr<grpc::Channel>& channel) {
  [[maybe_unused]] static const auto* const volatile first = new std::shared_ptr(channel);
}

// A daemon that dies in the middle of a call shows up under any of these codes.
bool IsOutage(const grpc::Status& status) {
  const std::string& message = status.error_message();
  return status.error_code() == grpc::UNAVAILABLE || status.error_code() == grpc::CANCELLED ||
         (status.error_code() == grpc::UNKNOWN && message == "Stream removed") ||
         (status.error_code() == grpc::INTERNAL && message.find("RST_STREAM") != std::string::npos);
}

absl::Status Answer(const grpc::Status& status, const grpc::ClientContext& context) {
  const absl::Status answer(static_cast<absl::StatusCode>(status.error_code()),
                            status.error_message());
  return context.GetServerTrailingMetadata().contains(kRetryKey) ? AsNoRoom(answer) : answer;
}

// A daemon that serves TLS just hangs up on a client that does not speak it.
std::string_view TlsHint(const grpc::Status& status, bool tls) {
  const std::string& message = status.error_message();
  const bool hung_up = message.find("Socket closed") != std::string::npos ||
                       message.find("reset by peer") != std::string::npos;
  return hung_up && !tls ? "; if it serves TLS, add --tls or --tls-ca" : "";
}

}  // namespace

Caller::Caller(Endpoint endpoint, ConnectionOptions options)
    : endpoint_(std::move(endpoint)),
      options_(std::move(options)),
      channel_(MakeChannel(endpoint_, options_)),
      stub_(channel_) {
  KeepUntilExit(channel_);
}

absl::Status Caller::Retry(absl::FunctionRef<grpc::Status(Stub&, grpc::ClientContext&)> call) {
  std::optional<Clock::time_point> silent_since;
  Seconds pause(0.02);
  while (true) {
    grpc::ClientContext context;
    if (!options_.token.empty()) context.AddMetadata("authorization", "Bearer " + options_.token);
    const int64_t answers_before = answers_;
    const Clock::time_point start = Clock::now();
    const grpc::Status status = call(stub_, context);
    if (!IsOutage(status)) {
      Heard();
      if (status.error_code() != grpc::UNIMPLEMENTED) return Answer(status, context);
      return absl::UnimplementedError(address() +
                                      " lacks this call: it is an older assayd, or none");
    }
    // A daemon that is draining refuses the call itself, and is worth waiting for.
    if (answers_ == 0 && channel_->GetState(false) == GRPC_CHANNEL_READY) Heard();
    const bool known = answers_ > 0;
    if (!silent_since || answers_ != answers_before) {
      silent_since = known ? Clock::now() : start;
      pause = Seconds(0.02);
      if (known && options_.on_outage) options_.on_outage(address());
    }
    const Seconds timeout = known ? options_.reconnect_timeout : options_.connect_timeout;
    if (Clock::now() - *silent_since >= timeout) {
      if (known) return Unavailable("lost {}: {}", address(), status.error_message());
      return Unavailable("cannot reach {}: {}{}", address(), status.error_message(),
                         TlsHint(status, options_.tls));
    }
    Pause(pause);
    pause = std::min(pause * 1.5, Seconds(0.5));
  }
}

// Waits inside gRPC, which otherwise works on reconnecting only every 5 seconds.
void Caller::Pause(Seconds pause) {
  const auto end = std::chrono::system_clock::now() +
                   std::chrono::duration_cast<std::chrono::milliseconds>(pause);
  channel_->WaitForConnected(end);
  std::this_thread::sleep_until(end);
}

}  // namespace assay::client
