// Certificates and keys that an operator supplies. Each failure names the flag and the file.
#pragma once

#include <cstdint>
#include <string>

#include "common/tls.h"

struct ssl_ctx_st;

namespace warpline {

struct TlsFile {
  const char* flag;
  std::string path;
};

// Reads a chain, whose first certificate must be valid now, and that certificate's key. The
// identity is empty if both paths are.
Result<TlsIdentity> ReadTlsIdentity(const TlsFile& certificate, const TlsFile& key);
// Reads one or more certificates; empty if the path is.
Result<std::string> ReadAuthorities(const TlsFile& file);
// Of the first certificate, in seconds since 1970.
int64_t CertificateExpiry(std::string_view certificate_pem);

// An OpenSSL context for TLS 1.2 or later that shows `identity` and trusts `authorities_pem`,
// either of which may be empty. A server with authorities demands a client's certificate.
enum class TlsSide { kClient, kServer };
Result<std::shared_ptr<ssl_ctx_st>> MakeTlsContext(TlsSide side, const TlsIdentity& identity,
                                                   std::string_view authorities_pem);

}  // namespace warpline
