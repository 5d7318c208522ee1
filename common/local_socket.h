// A private server may listen on an abstract Unix socket, which needs no network, not even
// loopback. Its URL is gRPC's name for it, and its Endpoint has "@NAME" for a host.
#pragma once

#include <string_view>

#include "common/endpoint.h"

namespace warpline {

constexpr std::string_view kLocalSocketScheme = "unix-abstract:";

inline bool IsLocalSocket(const Endpoint& endpoint) { return endpoint.host.starts_with('@'); }

}  // namespace warpline
