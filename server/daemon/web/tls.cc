#include "server/daemon/web/tls.h"

#include <openssl/ssl.h>

#include <memory>

namespace assay::daemon {
namespace {

int LoadTlsFiles(SSL* connection, void* options) {
  const auto& access = *static_cast<const AccessOptions*>(options);
  if (SSL_use_certificate_chain_file(connection, access.tls_cert.c_str()) != 1 ||
      SSL_use_PrivateKey_file(connection, access.tls_key.c_str(), SSL_FILETYPE_PEM) != 1) {
    return 0;
  }
  if (access.client_ca.empty()) return 1;
  const std::unique_ptr<X509_STORE, void (*)(X509_STORE*)> trusted(X509_STORE_new(),
                                                                   X509_STORE_free);
  if (X509_STORE_load_file(trusted.get(), access.client_ca.c_str()) != 1) return 0;
  // The names tell a browser which of its certificates to offer.
  SSL_set_client_CA_list(connection, SSL_load_client_CA_file(access.client_ca.c_str()));
  return static_cast<int>(SSL_set1_verify_cert_store(connection, trusted.get()));
}

}  // namespace

void ServeTls(const AccessOptions& access, SSL_CTX& context) {
  SSL_CTX_set_min_proto_version(&context, TLS1_2_VERSION);
  // A resumed session would outlast the authority that it was verified by.
  SSL_CTX_set_session_cache_mode(&context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(&context, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(&context, 0);
  // Without this, OpenSSL would ask for a password on the terminal.
  SSL_CTX_set_default_passwd_cb(&context, [](char*, int, int, void*) { return -1; });
  SSL_CTX_set_cert_cb(&context, LoadTlsFiles, const_cast<AccessOptions*>(&access));
  // As for the API, a certificate is asked for but not required.
  if (!access.client_ca.empty()) SSL_CTX_set_verify(&context, SSL_VERIFY_PEER, nullptr);
}

std::string PeerName(const SSL* connection) {
  if (connection == nullptr || SSL_get_verify_result(connection) != X509_V_OK) return "";
  const X509* certificate = SSL_get0_peer_certificate(connection);
  if (certificate == nullptr) return "";
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const int at = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (at < 0) return "";
  unsigned char* text = nullptr;
  const int size =
      ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at)));
  std::string name = size < 0 ? "" : std::string(text, text + size);
  OPENSSL_free(text);
  return name;
}

}  // namespace assay::daemon
