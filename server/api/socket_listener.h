#pragma once

#include "server/api/listener.h"

namespace warpline::server {

// For an Endpoint that IsLocalSocket. It serves only gRPC, and only to this process's user.
Result<std::unique_ptr<Listener>> BindLocalSocket(const Endpoint& address);

}  // namespace warpline::server
