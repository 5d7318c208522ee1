#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/status.h"

namespace warpline {

constexpr uint16_t kDefaultPort = 7460;

// Where a server is. One port serves gRPC and HTTP, so one address serves agents, CLI and browser.
struct Endpoint {
  // Takes "[http[s]://]HOST[:PORT][/]". Without a scheme, loopback is plain and the rest is TLS.
  // Without a port, a URL has its scheme's and a bare host has kDefaultPort.
  static Result<Endpoint> Parse(std::string_view address);

  bool IsLoopback() const;
  // "HOST:PORT", with brackets round an IPv6 address.
  std::string Authority() const;
  std::string Url() const;

  bool tls = false;
  std::string host;
  uint16_t port = kDefaultPort;
};

}  // namespace warpline
