// From the addresses that users give to the daemons behind them.
#ifndef ASSAY_CLIENT_CONNECTION_ENDPOINT_H_
#define ASSAY_CLIENT_CONNECTION_ENDPOINT_H_

#include <string>
#include <vector>

#include "base/status.h"

namespace assay::client {

struct Endpoint {
  // As messages and reports give it, and as `--server` takes it.
  std::string address;
  // In gRPC's syntax.
  std::string target;
  // The name on its certificate, if `target` does not give it.
  std::string tls_name = {};
  // On loopback or a Unix socket, where nobody else can read the traffic.
  bool local = false;
};

// Whether `no_proxy` covers the name that an endpoint was resolved from. gRPC cannot tell, because
// it sees only the numeric address.
bool IsExemptFromProxy(const Endpoint& endpoint);

// Takes "unix:PATH", "HOST" and "HOST:PORT". A name with several addresses is several daemons.
absl::StatusOr<std::vector<Endpoint>> ResolveEndpoints(const std::vector<std::string>& addresses);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_CONNECTION_ENDPOINT_H_
