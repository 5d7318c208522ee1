#include "server/access/trusted_proxies.h"

#include <arpa/inet.h>

#include <algorithm>

#include "common/text.h"

namespace warpline::server {
namespace {

bool IsIpv6Text(const std::string& text) { return text.find(':') != std::string::npos; }

std::optional<std::array<uint8_t, 16>> ParseIpAddress(const std::string& text) {
  std::array<uint8_t, 16> bytes{};
  const std::string mapped = IsIpv6Text(text) ? text : "::ffff:" + text;
  // Or "1" would pass as ::ffff:1.
  if (!IsIpv6Text(text) && text.find('.') == std::string::npos) return std::nullopt;
  if (inet_pton(AF_INET6, mapped.c_str(), bytes.data()) != 1) return std::nullopt;
  return bytes;
}

}  // namespace

bool IsIpAddress(const std::string& text) { return ParseIpAddress(text).has_value(); }

Result<TrustedProxies> TrustedProxies::Parse(const std::vector<std::string>& networks,
                                             const std::string& header) {
  TrustedProxies proxies;
  proxies.header_ = Lowercase(header);
  if (proxies.header_.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") !=
      std::string::npos) {
    return Error(Code::kInvalidArgument, "--proxy-header: '{}' is no header's name", header);
  }
  if (!header.empty() && networks.empty()) {
    return Status(Code::kInvalidArgument,
                  "--proxy-header needs --trusted-proxy, the addresses that may send it");
  }
  for (const std::string& network : networks) {
    const size_t slash = network.find('/');
    const unsigned width = IsIpv6Text(network) ? 128 : 32;
    const auto address = ParseIpAddress(network.substr(0, slash));
    const std::optional<unsigned> bits =
        slash == std::string::npos ? width : ParseInteger<unsigned>(network.substr(slash + 1));
    if (!address || !bits || *bits > width) {
      return Error(Code::kInvalidArgument,
                   "--trusted-proxy: '{}' is not an address or a network such as 10.0.0.0/8",
                   network);
    }
    proxies.networks_.push_back({*address, *bits + 128 - width});
  }
  return proxies;
}

bool TrustedProxies::Contains(const std::string& address) const {
  const auto peer = ParseIpAddress(address);
  return peer && std::any_of(networks_.begin(), networks_.end(), [&](const Network& network) {
           for (unsigned bit = 0; bit < network.bits; ++bit) {
             const unsigned differing = (*peer)[bit / 8] ^ network.address[bit / 8];
             if ((differing & (0x80U >> (bit % 8))) != 0) return false;
           }
           return true;
         });
}

}  // namespace warpline::server
