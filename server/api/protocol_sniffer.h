#pragma once

#include <optional>
#include <string_view>

namespace warpline::server {

struct Protocol {
  bool operator==(const Protocol&) const = default;

  bool tls = false;
  bool grpc = false;
};

// Tells from a connection's first bytes who should serve it; absent if more are needed. gRPC is
// HTTP/2 alone, whereas browsers and curl also offer HTTP/1.1 in their TLS hello, and get that.
std::optional<Protocol> SniffProtocol(std::string_view first_bytes);

}  // namespace warpline::server
