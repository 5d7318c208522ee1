#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

struct x509_st;

namespace warpline {

// Every generated certificate holds this name, and a client with a pin asks for it, so the server
// may be reached by any address.
constexpr const char* kPinnedServerName = "warpline";

// Owns an OpenSSL object.
template <typename T, auto Free>
using OpenSslPointer = std::unique_ptr<T, std::integral_constant<decltype(Free), Free>>;

struct TlsIdentity {
  std::string certificate_pem;
  std::string key_pem;
};

// A self-signed certificate for kPinnedServerName and `hosts`, which are names or addresses.
Result<TlsIdentity> GenerateTlsIdentity(const std::vector<std::string>& hosts);
// The SHA-256 of the certificate's DER form, in hex.
Result<std::string> CertificatePin(std::string_view certificate_pem);
std::string CertificateToPem(const x509_st* certificate);

// "WHAT: the reason", from OpenSSL's queue of errors, which it empties.
Status OpenSslError(Code code, std::string_view what);

}  // namespace warpline
