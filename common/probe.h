// Connections made beside gRPC's, which does not say why it cannot connect.
#pragma once

#include <string>

#include "common/endpoint.h"
#include "common/tls.h"

namespace warpline {

// In an HTTP response: why the server turns the whole connection away.
constexpr const char* kRefusalHeader = "Warpline-Refusal";

// What a client shows and trusts.
struct ClientTrust {
  TlsIdentity identity;
  // Empty for the system's.
  std::string authorities_pem;
  // The server's certificate is known by a token's pin, so its names do not matter.
  bool pinned = false;
};

// Connects, and returns the certificate that the server shows, unverified. For a plain endpoint
// it returns an empty string. Either way a failure says why the server cannot be reached.
Result<std::string> ProbeServer(const Endpoint& endpoint);

// Names the cause and the flag if either side refuses the other's certificate, or the server turns
// connections away. OK if it finds nothing of the kind. It sends no token.
Status FindRefusal(const Endpoint& endpoint, const ClientTrust& trust);

}  // namespace warpline
