// The page's TLS, from the same files as the API's.
#ifndef ASSAY_SERVER_DAEMON_WEB_TLS_H_
#define ASSAY_SERVER_DAEMON_WEB_TLS_H_

#include <openssl/types.h>

#include <string>

#include "server/daemon/access/authenticator.h"

namespace assay::daemon {

// The files are read at each handshake, so a new certificate needs no restart. `access` must
// outlive the context.
void ServeTls(const AccessOptions& access, SSL_CTX& context);

// The common name in the client's verified certificate. Empty if it has none, or `connection` is
// null.
std::string PeerName(const SSL* connection);

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_WEB_TLS_H_
