#include "common/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "common/text.h"
#include "common/token.h"

namespace warpline {
namespace {

using Bio = OpenSslPointer<BIO, BIO_free>;
using Certificate = OpenSslPointer<X509, X509_free>;

constexpr long kDaySeconds = 24L * 60 * 60;
// The pin is what is trusted, and a new certificate would void every token.
constexpr long kCertificateDays = 30L * 365;

std::string BioText(BIO* bio) {
  char* data = nullptr;
  const long size = BIO_get_mem_data(bio, &data);
  return {data, static_cast<size_t>(size)};
}

bool AddExtension(X509* certificate, int nid, const std::string& value) {
  const OpenSslPointer<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509V3_EXT_conf_nid(nullptr, nullptr, nid, value.c_str()));
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

std::string AlternativeNames(const std::vector<std::string>& hosts) {
  std::string names = Format("DNS:{}", kPinnedServerName);
  for (const std::string& host : hosts) {
    const OpenSslPointer<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> ip(a2i_IPADDRESS(host.c_str()));
    names += (ip ? ",IP:" : ",DNS:") + host;
  }
  return names;
}

}  // namespace

Status OpenSslError(Code code, std::string_view what) {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return Error(code, "{}: {}", what, reason != nullptr ? reason : "no answer");
}

Result<TlsIdentity> GenerateTlsIdentity(const std::vector<std::string>& hosts) {
  const OpenSslPointer<EVP_PKEY, EVP_PKEY_free> key(EVP_EC_gen("P-256"));
  const Certificate certificate(X509_new());
  if (!key || !certificate) return OpenSslError(Code::kInternal, "cannot make a key");

  X509* x509 = certificate.get();
  X509_set_version(x509, X509_VERSION_3);
  // Browsers refuse two certificates that share an issuer and a serial number.
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(x509), *ParseInteger<uint64_t>(RandomHex(8), 16));
  X509_gmtime_adj(X509_getm_notBefore(x509), -kDaySeconds);
  X509_gmtime_adj(X509_getm_notAfter(x509), kCertificateDays * kDaySeconds);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(x509), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(kPinnedServerName), -1, -1, 0);
  X509_set_issuer_name(x509, X509_get_subject_name(x509));
  X509_set_pubkey(x509, key.get());

  const Bio key_pem(BIO_new(BIO_s_mem()));
  if (!AddExtension(x509, NID_subject_alt_name, AlternativeNames(hosts)) ||
      !AddExtension(x509, NID_basic_constraints, "critical,CA:FALSE") ||
      !AddExtension(x509, NID_ext_key_usage, "serverAuth") ||
      X509_sign(x509, key.get(), EVP_sha256()) == 0 ||
      PEM_write_bio_PrivateKey(key_pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) !=
          1) {
    return OpenSslError(Code::kInternal, "cannot make a certificate");
  }
  return TlsIdentity{CertificateToPem(x509), BioText(key_pem.get())};
}

Result<std::string> CertificatePin(std::string_view certificate_pem) {
  const Bio bio(BIO_new_mem_buf(certificate_pem.data(), static_cast<int>(certificate_pem.size())));
  const Certificate certificate(PEM_read_bio_X509(bio.get(), nullptr, nullptr, nullptr));
  if (!certificate) return OpenSslError(Code::kInvalidArgument, "not a PEM certificate");
  const Bio der(BIO_new(BIO_s_mem()));
  i2d_X509_bio(der.get(), certificate.get());
  return Sha256Hex(BioText(der.get()));
}

std::string CertificateToPem(const X509* certificate) {
  const Bio bio(BIO_new(BIO_s_mem()));
  PEM_write_bio_X509(bio.get(), certificate);
  return BioText(bio.get());
}

}  // namespace warpline
