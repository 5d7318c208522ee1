#pragma once

#include <memory>
#include <optional>

#include "common/endpoint.h"
#include "common/tls.h"
#include "server/api/grpc_server.h"
#include "server/api/http_routes.h"

namespace warpline::server {

// The server's one port. It looks at each connection's first bytes and passes it to gRPC or HTTP,
// with TLS or without. Without, only peers on loopback are served.
class Listener {
 public:
  // Port 0 takes any free port.
  static Result<std::unique_ptr<Listener>> Bind(const Endpoint& address);
  // Stops accepting, and waits for the HTTP requests in progress.
  virtual ~Listener() = default;

  virtual uint16_t port() const = 0;
  virtual Status Serve(GrpcServer* grpc, const HttpRoutes* routes,
                       const std::optional<TlsIdentity>& tls) = 0;
};

}  // namespace warpline::server
