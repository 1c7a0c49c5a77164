// Serves the site over HTTP, with the API's TLS and credentials.
#ifndef ASSAY_SERVER_DAEMON_WEB_WEB_SERVER_H_
#define ASSAY_SERVER_DAEMON_WEB_WEB_SERVER_H_

#include <memory>
#include <string>
#include <thread>

#include "server/daemon/access/address.h"
#include "server/daemon/access/authenticator.h"
#include "server/daemon/web/site.h"

namespace httplib {
class Server;
}  // namespace httplib

namespace assay::daemon {

class WebServer {
 public:
  // The last three must outlive it.
  static absl::StatusOr<std::unique_ptr<WebServer>> Start(ListenAddress address,
                                                          const AccessOptions& access,
                                                          const Authenticator& authenticator,
                                                          Site& site);
  // Waits for the open connections, which may take seconds.
  ~WebServer();

  // It has the port that was bound, even if port 0 was asked for.
  const std::string& url() const { return url_; }

 private:
  WebServer();

  std::unique_ptr<httplib::Server> server_;
  std::string url_;
  std::jthread thread_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_WEB_WEB_SERVER_H_
