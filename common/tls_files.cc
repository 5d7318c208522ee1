#include "common/tls_files.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline {
namespace {

using Chain = std::vector<OpenSslPointer<X509, X509_free>>;
using PrivateKey = OpenSslPointer<EVP_PKEY, EVP_PKEY_free>;

OpenSslPointer<BIO, BIO_free> ReaderOf(std::string_view pem) {
  return OpenSslPointer<BIO, BIO_free>(
      BIO_new_mem_buf(pem.empty() ? "" : pem.data(), static_cast<int>(pem.size())));
}

// Without this, OpenSSL would ask at the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

// Empty if any of the certificates is damaged.
Chain ParseChain(std::string_view pem) {
  const auto reader = ReaderOf(pem);
  Chain chain;
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, NoPassphrase, nullptr)) {
    chain.emplace_back(next);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) chain.clear();
  ERR_clear_error();
  return chain;
}

PrivateKey ParseKey(std::string_view pem) {
  PrivateKey key(PEM_read_bio_PrivateKey(ReaderOf(pem).get(), nullptr, NoPassphrase, nullptr));
  ERR_clear_error();
  return key;
}

int64_t UnixSeconds(const ASN1_TIME* time) {
  tm parts{};
  return ASN1_TIME_to_tm(time, &parts) == 1 ? timegm(&parts) : 0;
}

Status Unusable(const TlsFile& file, std::string_view why) {
  return Error(Code::kInvalidArgument, "{}: {} {}", file.flag, file.path, why);
}

Result<std::string> ReadPem(const TlsFile& file) {
  Result<std::string> pem = ReadFile(file.path);
  if (pem.ok()) return pem;
  return Error(Code::kInvalidArgument, "{}: {}", file.flag, pem.status().message());
}

bool UseIdentity(SSL_CTX* context, const TlsIdentity& identity) {
  const Chain chain = ParseChain(identity.certificate_pem);
  const PrivateKey key = ParseKey(identity.key_pem);
  bool used = !chain.empty() && key && SSL_CTX_use_certificate(context, chain[0].get()) == 1 &&
              SSL_CTX_use_PrivateKey(context, key.get()) == 1;
  for (size_t i = 1; used && i < chain.size(); ++i) {
    used = SSL_CTX_add1_chain_cert(context, chain[i].get()) == 1;
  }
  return used;
}

}  // namespace

Result<TlsIdentity> ReadTlsIdentity(const TlsFile& certificate, const TlsFile& key) {
  TlsIdentity identity;
  if (certificate.path.empty() && key.path.empty()) return identity;
  if (certificate.path.empty() || key.path.empty()) {
    return Error(Code::kInvalidArgument, "{} and {} go together", certificate.flag, key.flag);
  }
  ASSIGN_OR_RETURN(identity.certificate_pem, ReadAuthorities(certificate));
  ASSIGN_OR_RETURN(identity.key_pem, ReadPem(key));
  const PrivateKey parsed = ParseKey(identity.key_pem);
  if (!parsed) return Unusable(key, "holds no PEM private key, or one with a passphrase");

  const Chain chain = ParseChain(identity.certificate_pem);
  const X509* first = chain.front().get();
  if (X509_check_private_key(first, parsed.get()) != 1) {
    ERR_clear_error();
    return Unusable(key, "is not the key of the first certificate in " + certificate.path);
  }
  const int64_t now = UnixNs() / kSecond;
  if (const int64_t end = UnixSeconds(X509_get0_notAfter(first)); end < now) {
    return Unusable(certificate,
                    "expired on " + FormatLocalTime(std::max<int64_t>(0, end) * kSecond));
  }
  if (UnixSeconds(X509_get0_notBefore(first)) > now) {
    return Unusable(certificate, "is not valid yet; is the clock right?");
  }
  return identity;
}

Result<std::string> ReadAuthorities(const TlsFile& file) {
  if (file.path.empty()) return std::string();
  ASSIGN_OR_RETURN(std::string pem, ReadPem(file));
  if (ParseChain(pem).empty()) return Unusable(file, "holds no PEM certificate, or a damaged one");
  return pem;
}

int64_t CertificateExpiry(std::string_view certificate_pem) {
  const Chain chain = ParseChain(certificate_pem);
  return chain.empty() ? 0 : UnixSeconds(X509_get0_notAfter(chain.front().get()));
}

Result<std::shared_ptr<ssl_ctx_st>> MakeTlsContext(TlsSide side, const TlsIdentity& identity,
                                                   std::string_view authorities_pem) {
  const bool is_server = side == TlsSide::kServer;
  std::shared_ptr<SSL_CTX> owner(SSL_CTX_new(is_server ? TLS_server_method() : TLS_client_method()),
                                 SSL_CTX_free);
  SSL_CTX* context = owner.get();
  if (context == nullptr) return OpenSslError(Code::kInternal, "cannot start TLS");
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // 112 bits, whatever the system's configuration: no RSA key under 2048 bits, and no SHA-1.
  SSL_CTX_set_security_level(context, 2);
  if (!identity.certificate_pem.empty() && !UseIdentity(context, identity)) {
    return OpenSslError(Code::kInvalidArgument, "cannot use the certificate");
  }
  for (const auto& authority : ParseChain(authorities_pem)) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get());
    if (is_server) SSL_CTX_add_client_CA(context, authority.get());
  }
  if (is_server && !authorities_pem.empty()) {
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    // Without one, OpenSSL ends the connection of a browser that resumes a session.
    SSL_CTX_set_session_id_context(context, reinterpret_cast<const unsigned char*>("warpline"), 8);
  }
  return owner;
}

}  // namespace warpline
