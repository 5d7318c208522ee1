#pragma once

#include <array>
#include <string>
#include <vector>

#include "common/status.h"

namespace warpline::server {

// The peers whose word the server takes about a request: its scheme, its sender and its user.
class TrustedProxies {
 public:
  // Each network is like "10.0.0.0/8", "fd00::/8" or one address. `header` names the user, or is
  // empty if the proxies vouch for nobody.
  static Result<TrustedProxies> Parse(const std::vector<std::string>& networks,
                                      const std::string& header);

  bool Contains(const std::string& address) const;
  // In lower case.
  const std::string& header() const { return header_; }

 private:
  struct Network {
    // IPv4 is mapped into IPv6.
    std::array<uint8_t, 16> address;
    unsigned bits;
  };

  std::vector<Network> networks_;
  std::string header_;
};

bool IsIpAddress(const std::string& text);

}  // namespace warpline::server
