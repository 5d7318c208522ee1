#include "server/api/grpc_credentials.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>

namespace warpline::server {
namespace {

// Only gRPC's C interface can ask for a certificate at each handshake.
class FetchingCredentials : public grpc::ServerCredentials {
 public:
  explicit FetchingCredentials(const Certificates* certificates)
      : certificates_(certificates),
        credentials_(grpc_ssl_server_credentials_create_with_options(
            grpc_ssl_server_credentials_create_options_using_config_fetcher(
                certificates->is_mutual()
                    ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                    : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE,
                Fetch, this))) {}
  ~FetchingCredentials() override { grpc_server_credentials_release(credentials_); }

  // The Router authenticates calls, so nothing sets one.
  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), credentials_);
  }

  static grpc_ssl_certificate_config_reload_status Fetch(
      void* data, grpc_ssl_server_certificate_config** config) {
    auto* self = static_cast<FetchingCredentials*>(data);
    const std::lock_guard lock(self->mutex_);
    const auto set = self->certificates_->current();
    if (set == self->given_) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    self->given_ = set;
    const grpc_ssl_pem_key_cert_pair pair = {set->identity.key_pem.c_str(),
                                             set->identity.certificate_pem.c_str()};
    // gRPC asserts that there are authorities, even if it asks for no certificate.
    const std::string& authorities = self->certificates_->is_mutual()
                                         ? set->client_authorities_pem
                                         : set->identity.certificate_pem;
    *config = grpc_ssl_server_certificate_config_create(authorities.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const Certificates* certificates_;
  grpc_server_credentials* credentials_;
  std::mutex mutex_;
  std::shared_ptr<const Certificates::Set> given_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> CurrentTlsCredentials(const Certificates* certificates) {
  return std::make_shared<FetchingCredentials>(certificates);
}

}  // namespace warpline::server
