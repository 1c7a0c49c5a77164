#include "server/daemon/web/web_server.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <httplib.h>

#include <csignal>

#include "base/text.h"
#include "server/daemon/log/log.h"
#include "server/daemon/web/tls.h"

namespace assay::daemon {
namespace {

constexpr size_t kWebThreads = 16;

// A browser asks for a name and a password. The password is the token, which names its own owner.
std::optional<std::string> AuthorizationOf(const httplib::Request& request) {
  if (!request.has_header("Authorization")) return std::nullopt;
  std::string value = request.get_header_value("Authorization");
  std::string pair;
  if (!absl::StartsWithIgnoreCase(value, "Basic ") || !absl::Base64Unescape(value.substr(6), &pair))
    return value;
  return "Bearer " + pair.substr(pair.find(':') + 1);
}

// Any site can point a name of its own at 127.0.0.1, and then read what is served under that name.
bool NamesThisMachine(const httplib::Request& request) {
  const std::string host = request.get_header_value("Host");
  const bool has_port = host.find(':') != std::string::npos && !host.ends_with(']');
  const absl::StatusOr<ListenAddress> named = ListenAddress::Parse(has_port ? host : host + ":80");
  return named.ok() && named->socket_path.empty() && named->IsLocal();
}

int HttpStatusOf(const absl::Status& status) {
  if (absl::IsInvalidArgument(status)) return 400;
  if (absl::IsUnauthenticated(status)) return 401;
  if (absl::IsPermissionDenied(status)) return 403;
  if (absl::IsNotFound(status)) return 404;
  if (absl::IsUnimplemented(status)) return 405;
  return absl::IsUnavailable(status) || absl::IsResourceExhausted(status) ? 503 : 500;
}

// The library would compress a plain body with Brotli's slowest setting.
void Send(Site::Document document, httplib::Response& response) {
  const size_t size = document.text.size();
  response.set_content_provider(
      size, document.type,
      [text = std::move(document.text)](size_t offset, size_t length, httplib::DataSink& sink) {
        return offset < text.size() &&
               sink.write(&text[offset], std::min(length, text.size() - offset));
      });
}

struct Gate {
  const Authenticator& authenticator;
  Site& site;
  // Nothing but its address keeps others out.
  bool trusts_loopback;

  absl::StatusOr<Site::Document> Answer(const httplib::Request& request) const {
    if (trusts_loopback && !NamesThisMachine(request)) {
      return absl::PermissionDeniedError(
          "without credentials, this page is served only as localhost");
    }
    ASSAY_ASSIGN_OR_RETURN(const Caller caller,
                           authenticator.Identify(AuthorizationOf(request), PeerName(request.ssl)));
    if (request.method != "GET" && request.method != "HEAD") {
      return absl::UnimplementedError("this page is read-only");
    }
    return site.Get(caller, request.path, request.params);
  }

  httplib::Server::HandlerResponse operator()(const httplib::Request& request,
                                              httplib::Response& response) const {
    absl::StatusOr<Site::Document> answer = Answer(request);
    response.status = answer.ok() ? 200 : HttpStatusOf(answer.status());
    if (response.status == 401) response.set_header("WWW-Authenticate", R"(Basic realm="assay")");
    if (response.status == 405) response.set_header("Allow", "GET, HEAD");
    if (response.status == 500) LogError("page failed", {{"error", Message(answer.status())}});
    if (!answer.ok()) {
      answer =
          Site::Document{"text/plain; charset=utf-8", Printable(Message(answer.status())) + "\n"};
    }
    // Each answer is sent whole, whatever part of it was asked for.
    const_cast<httplib::Request&>(request).ranges.clear();
    Send(*std::move(answer), response);
    return httplib::Server::HandlerResponse::Handled;
  }
};

void SetRules(httplib::Server& server) {
  server.new_task_queue = [] { return new httplib::ThreadPool(kWebThreads); };
  // A connection holds a thread, so none is kept open.
  server.set_keep_alive_max_count(1).set_keep_alive_timeout(2);
  // The library's own choice would let two daemons share a port.
  server.set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  });
  server.set_default_headers({{"Cache-Control", "no-store"},
                              {"Content-Security-Policy", "frame-ancestors 'none'"},
                              {"Referrer-Policy", "no-referrer"},
                              {"X-Content-Type-Options", "nosniff"}});
}

}  // namespace

WebServer::WebServer() = default;

WebServer::~WebServer() { server_->stop(); }

absl::StatusOr<std::unique_ptr<WebServer>> WebServer::Start(ListenAddress address,
                                                            const AccessOptions& access,
                                                            const Authenticator& authenticator,
                                                            Site& site) {
  std::unique_ptr<WebServer> web(new WebServer);
  // The library ignores SIGPIPE, which the programs under test would inherit.
  struct sigaction on_broken_pipe = {};
  sigaction(SIGPIPE, nullptr, &on_broken_pipe);
  if (access.UsesTls()) {
    web->server_ = std::make_unique<httplib::SSLServer>([&](SSL_CTX& context) {
      ServeTls(access, context);
      return true;
    });
  } else {
    web->server_ = std::make_unique<httplib::Server>();
  }
  sigaction(SIGPIPE, &on_broken_pipe, nullptr);
  httplib::Server& server = *web->server_;
  SetRules(server);
  server.set_pre_routing_handler(
      Gate{authenticator, site, !access.Authenticates() && address.IsLocal()});

  const std::string requested = address.Text();
  std::string host = address.host == "localhost" ? "127.0.0.1" : address.host;
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  if (address.port == 0) {
    address.port = server.bind_to_any_port(host);
  } else if (!server.bind_to_port(host, address.port)) {
    address.port = -1;
  }
  if (address.port < 0) {
    return Unavailable("cannot listen on {}: it is in use, or is no address of this host",
                       requested);
  }
  web->url_ = fmt::format("{}://{}/", access.UsesTls() ? "https" : "http", address.Text());
  web->thread_ = std::jthread([&server] { server.listen_after_bind(); });
  // Until then, it would ignore a stop.
  while (!server.is_running()) std::this_thread::yield();
  return web;
}

}  // namespace assay::daemon
