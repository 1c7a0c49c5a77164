// From a bearer token or a client certificate to an owner.
#ifndef ASSAY_SERVER_DAEMON_ACCESS_AUTHENTICATOR_H_
#define ASSAY_SERVER_DAEMON_ACCESS_AUTHENTICATOR_H_

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "server/daemon/access/caller.h"

namespace assay::daemon {

struct AccessOptions {
  std::string tls_cert;
  std::string tls_key;
  std::string client_ca;
  // The file and the string both hold entries "OWNER TOKEN" or "OWNER TOKEN admin", separated by
  // newlines or commas.
  std::string token_file;
  std::string tokens;
  // Owners who are admins, whatever their credentials.
  std::vector<std::string> admins;

  bool UsesTls() const { return !tls_cert.empty(); }
  bool UsesTokens() const { return !token_file.empty() || !tokens.empty(); }
  bool Authenticates() const { return UsesTokens() || !client_ca.empty(); }
};

// Safe to use from several threads. No message of its own ever holds a token.
class Authenticator {
 public:
  static absl::StatusOr<std::unique_ptr<Authenticator>> Make(AccessOptions options);

  // `authorization` is the call's metadata of that name, and `certified_name` is the common name in
  // a verified client certificate. If the daemon asks for neither, every caller is the admin
  // "local".
  absl::StatusOr<Caller> Identify(std::optional<std::string_view> authorization,
                                  std::string_view certified_name) const;

  // Reads the token file again, and says whether it has changed. After an error the tokens stay
  // as they were. For one thread only.
  absl::StatusOr<bool> Reload();

 private:
  struct Token {
    std::string digest;
    Caller caller;
  };

  explicit Authenticator(AccessOptions options) : options_(std::move(options)) {}
  static absl::Status Parse(const std::string& source, const std::string& text,
                            std::vector<Token>& tokens);
  absl::StatusOr<Caller> FindToken(std::string_view authorization) const;

  const AccessOptions options_;
  std::string file_digest_;
  mutable std::mutex mutex_;
  std::vector<Token> tokens_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_ACCESS_AUTHENTICATOR_H_
