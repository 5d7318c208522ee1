#include "server/api/protocol_sniffer.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "common/tls.h"

namespace warpline::server {
namespace {

constexpr char kTlsHandshakeRecord = 0x16;
constexpr std::string_view kHttp2Preface = "PRI ";

// OpenSSL parses the hello; this reads its list of protocols and stops the handshake.
int OnClientHello(SSL* ssl, int* /*alert*/, void* /*argument*/) {
  const unsigned char* data = nullptr;
  size_t size = 0;
  SSL_client_hello_get0_ext(ssl, TLSEXT_TYPE_application_layer_protocol_negotiation, &data, &size);
  // Each name follows its length.
  const std::string_view names(reinterpret_cast<const char*>(data), size);
  static_cast<Protocol*>(SSL_get_app_data(ssl))->grpc =
      names.find("\002h2") != std::string_view::npos &&
      names.find("\010http/1.1") == std::string_view::npos;
  return SSL_CLIENT_HELLO_RETRY;
}

std::optional<Protocol> SniffTls(std::string_view bytes) {
  static SSL_CTX* const context = [] {
    SSL_CTX* made = SSL_CTX_new(TLS_server_method());
    SSL_CTX_set_client_hello_cb(made, OnClientHello, nullptr);
    return made;
  }();
  Protocol protocol = {.tls = true};
  const OpenSslPointer<SSL, SSL_free> ssl(SSL_new(context));
  if (!ssl) return protocol;
  BIO* input = BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size()));
  BIO_set_mem_eof_return(input, -1);
  SSL_set_bio(ssl.get(), input, BIO_new(BIO_s_null()));
  SSL_set_app_data(ssl.get(), &protocol);
  const int error = SSL_get_error(ssl.get(), SSL_accept(ssl.get()));
  ERR_clear_error();
  if (error == SSL_ERROR_WANT_READ) return std::nullopt;
  return protocol;
}

}  // namespace

std::optional<Protocol> SniffProtocol(std::string_view first_bytes) {
  if (first_bytes.starts_with(kTlsHandshakeRecord)) return SniffTls(first_bytes);
  if (first_bytes.size() < kHttp2Preface.size()) return std::nullopt;
  return Protocol{.grpc = first_bytes.starts_with(kHttp2Preface)};
}

}  // namespace warpline::server
