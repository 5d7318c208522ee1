#include "common/endpoint.h"

#include <arpa/inet.h>

#include "common/local_socket.h"
#include "common/text.h"

namespace warpline {

Result<Endpoint> Endpoint::Parse(std::string_view address) {
  const Status invalid =
      Error(Code::kInvalidArgument, "'{}' is not an address like https://HOST:PORT", address);
  if (address.starts_with(kLocalSocketScheme)) {
    return Endpoint{false, Format("@{}", address.substr(kLocalSocketScheme.size())), 0};
  }
  Endpoint endpoint;
  std::string_view rest = address;
  std::string_view scheme;
  if (const size_t end = rest.find("://"); end != std::string_view::npos) {
    scheme = rest.substr(0, end);
    if (scheme != "http" && scheme != "https") return invalid;
    endpoint.port = scheme == "https" ? 443 : 80;
    rest.remove_prefix(end + 3);
  }
  if (rest.ends_with('/')) rest.remove_suffix(1);

  const bool bracketed = rest.starts_with('[');
  const size_t host_end = rest.find(bracketed ? ']' : ':');
  if (bracketed && host_end == std::string_view::npos) return invalid;
  endpoint.host = Lowercase(bracketed ? rest.substr(1, host_end - 1) : rest.substr(0, host_end));
  rest.remove_prefix(endpoint.host.size() + (bracketed ? 2 : 0));
  if (endpoint.host.empty() ||
      endpoint.host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_:") !=
          std::string::npos) {
    return invalid;
  }
  if (!rest.empty()) {
    const auto port = ParseInteger<uint16_t>(rest.substr(1));
    if (rest.front() != ':' || !port) return invalid;
    endpoint.port = *port;
  }
  endpoint.tls = scheme.empty() ? !endpoint.IsLoopback() : scheme == "https";
  return endpoint;
}

bool Endpoint::IsLoopback() const {
  in_addr v4{};
  if (inet_pton(AF_INET, host.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
  return host == "localhost" || host == "::1" || IsLocalSocket(*this);
}

std::string Endpoint::Authority() const {
  return host.find(':') == std::string::npos ? Format("{}:{}", host, port)
                                             : Format("[{}]:{}", host, port);
}

std::string Endpoint::Url() const {
  if (IsLocalSocket(*this)) return Format("{}{}", kLocalSocketScheme, host.substr(1));
  return (tls ? "https://" : "http://") + Authority();
}

}  // namespace warpline
