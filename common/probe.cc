#include "common/probe.h"

#include <netdb.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "common/file.h"
#include "common/text.h"
#include "common/tls_files.h"

namespace warpline {
namespace {

constexpr timeval kConnectTimeout = {5, 0};
// Where Debian, Red Hat and SUSE keep their authorities, and where gRPC looks too.
constexpr std::array kSystemAuthorities = {"/etc/ssl/certs/ca-certificates.crt",
                                           "/etc/pki/tls/certs/ca-bundle.crt",
                                           "/etc/ssl/ca-bundle.pem"};

Result<UniqueFd> ConnectTcp(const Endpoint& endpoint) {
  const std::string what = "cannot reach the server at " + endpoint.Url();
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error =
      getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found);
  if (error != 0) return Error(Code::kUnavailable, "{}: {}", what, gai_strerror(error));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> addresses(found, freeaddrinfo);

  std::string failure;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    UniqueFd fd(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    setsockopt(fd.get(), SOL_SOCKET, SO_SNDTIMEO, &kConnectTimeout, sizeof kConnectTimeout);
    setsockopt(fd.get(), SOL_SOCKET, SO_RCVTIMEO, &kConnectTimeout, sizeof kConnectTimeout);
    if (connect(fd.get(), address->ai_addr, address->ai_addrlen) == 0) return fd;
    if (errno == EINPROGRESS) errno = ETIMEDOUT;
    failure = ErrnoError(what).message();
  }
  return Status(Code::kUnavailable, failure);
}

// A TLS connection that goes on whatever the server's certificate, so that it can be judged after.
class TlsProbe {
 public:
  Status Shake(SSL_CTX* context, const Endpoint& endpoint, int fd) {
    ssl_.reset(SSL_new(context));
    if (!ssl_) return OpenSslError(Code::kInternal, "cannot start TLS");
    X509_VERIFY_PARAM* checks = SSL_get0_param(ssl());
    if (X509_VERIFY_PARAM_set1_ip_asc(checks, endpoint.host.c_str()) != 1) {
      X509_VERIFY_PARAM_set1_host(checks, endpoint.host.c_str(), 0);
      SSL_set_tlsext_host_name(ssl(), endpoint.host.c_str());
    }
    SSL_set_fd(ssl(), fd);
    ERR_clear_error();
    // In TLS 1.2 a refusal of the client ends the handshake, after the server has shown its own.
    shaken_ = SSL_connect(ssl()) == 1;
    if (SSL_get0_peer_certificate(ssl()) == nullptr) {
      return OpenSslError(Code::kUnavailable, "no TLS handshake with " + endpoint.Url());
    }
    NoteAlert();
    return {};
  }

  // The start of the answer, or nothing.
  std::string Ask(const std::string& request) {
    if (!shaken_) return {};
    SSL_write(ssl(), request.data(), static_cast<int>(request.size()));
    ERR_clear_error();
    std::array<char, 4096> bytes;
    const int size = SSL_read(ssl(), bytes.data(), bytes.size());
    NoteAlert();
    return {bytes.data(), static_cast<size_t>(std::max(0, size))};
  }

  SSL* ssl() const { return ssl_.get(); }
  // With which the server ended the connection; 0 if none.
  int alert() const { return alert_; }

 private:
  void NoteAlert() {
    const int reason = ERR_GET_REASON(ERR_peek_error());
    if (reason > SSL_AD_REASON_OFFSET && reason < SSL_AD_REASON_OFFSET + 256) {
      alert_ = reason - SSL_AD_REASON_OFFSET;
    }
    ERR_clear_error();
  }

  OpenSslPointer<SSL, SSL_free> ssl_;
  bool shaken_ = false;
  int alert_ = 0;
};

Status JudgeServer(const Endpoint& endpoint, long verdict, bool has_authorities) {
  if (verdict == X509_V_OK) return {};
  const auto refuse = [&](std::string_view why) {
    return Error(Code::kUnauthenticated, "the certificate of {} {}", endpoint.Url(), why);
  };
  if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH) {
    return refuse(
        Format("is not for the name '{}'; use a name that its --tls-cert holds", endpoint.host));
  }
  if (verdict == X509_V_ERR_CERT_HAS_EXPIRED || verdict == X509_V_ERR_CERT_NOT_YET_VALID) {
    return refuse("has expired or is not valid yet; renew its --tls-cert, or set this clock");
  }
  const char* detail = X509_verify_cert_error_string(verdict);
  if (has_authorities) {
    return refuse(Format("is not signed by an authority in --ca-file ({})", detail));
  }
  return refuse(
      Format("is not trusted ({}), and the token pins none; give its authority with --ca-file or "
             "WARPLINE_CA_FILE, or check that the token is whole",
             detail));
}

Status JudgeAlert(const Endpoint& endpoint, int alert, const TlsIdentity& identity) {
  if (alert == 0 || alert == SSL_AD_INTERNAL_ERROR) return {};
  if (identity.certificate_pem.empty()) {
    return Error(Code::kUnauthenticated,
                 "{} needs a client certificate; give --cert-file and --key-file, or "
                 "WARPLINE_CERT_FILE and WARPLINE_KEY_FILE",
                 endpoint.Url());
  }
  return Error(Code::kUnauthenticated,
               "{} refused the certificate in --cert-file ({}); it must be a client's, from an "
               "authority in the server's --client-ca",
               endpoint.Url(), SSL_alert_desc_string_long(alert));
}

Status JudgeAnswer(const Endpoint& endpoint, std::string_view answer) {
  const std::string start = Format("{}: ", kRefusalHeader);
  for (const std::string_view line : Split(answer, '\n')) {
    if (!line.starts_with(start)) continue;
    return Error(answer.starts_with("HTTP/1.1 403") ? Code::kPermissionDenied : Code::kUnavailable,
                 "{}: {}", endpoint.Url(), ToUtf8(Trim(line.substr(start.size()))));
  }
  return {};
}

}  // namespace

Result<std::string> ProbeServer(const Endpoint& endpoint) {
  ASSIGN_OR_RETURN(const UniqueFd fd, ConnectTcp(endpoint));
  if (!endpoint.tls) return std::string();
  ASSIGN_OR_RETURN(const auto context, MakeTlsContext(TlsSide::kClient, {}, {}));
  TlsProbe probe;
  RETURN_IF_ERROR(probe.Shake(context.get(), endpoint, fd.get()));
  return CertificateToPem(SSL_get0_peer_certificate(probe.ssl()));
}

Status FindRefusal(const Endpoint& endpoint, const ClientTrust& trust) {
  const Result<UniqueFd> fd = ConnectTcp(endpoint);
  if (!fd.ok()) return {};
  const std::string request =
      Format("HEAD / HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n\r\n", endpoint.Authority());
  if (!endpoint.tls) {
    std::array<char, 4096> bytes;
    send(fd->get(), request.data(), request.size(), MSG_NOSIGNAL);
    const ssize_t size = recv(fd->get(), bytes.data(), bytes.size(), 0);
    return JudgeAnswer(endpoint, {bytes.data(), static_cast<size_t>(std::max<ssize_t>(0, size))});
  }

  ASSIGN_OR_RETURN(const auto context,
                   MakeTlsContext(TlsSide::kClient, trust.identity, trust.authorities_pem));
  const bool has_authorities = !trust.authorities_pem.empty();
  for (const char* path : kSystemAuthorities) {
    if (has_authorities || SSL_CTX_load_verify_file(context.get(), path) == 1) break;
  }
  TlsProbe probe;
  if (!probe.Shake(context.get(), endpoint, fd->get()).ok()) return {};
  if (!trust.pinned) {
    RETURN_IF_ERROR(JudgeServer(endpoint, SSL_get_verify_result(probe.ssl()), has_authorities));
  }
  const std::string answer = probe.Ask(request);
  RETURN_IF_ERROR(JudgeAlert(endpoint, probe.alert(), trust.identity));
  return JudgeAnswer(endpoint, answer);
}

}  // namespace warpline
