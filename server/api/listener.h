#pragma once

#include <memory>

#include "common/endpoint.h"
#include "server/api/grpc_server.h"
#include "server/api/http_routes.h"
#include "server/operation/call_gate.h"

namespace warpline::server {

// The server's one port. It looks at each connection's first bytes and passes it to gRPC or HTTP,
// with TLS or without. Without, only peers on loopback are served, and under mutual TLS none.
class Listener {
 public:
  // Port 0 takes any free port.
  static Result<std::unique_ptr<Listener>> Bind(const Endpoint& address);
  // Stops accepting, and waits for the HTTP requests in progress.
  virtual ~Listener() = default;

  virtual uint16_t port() const = 0;
  // `certificates` is null for a server without TLS.
  virtual void Serve(GrpcServer* grpc, const HttpRoutes* routes, CallGate* gate,
                     const Certificates* certificates) = 0;
  // Closes the port. The connections that it has go on.
  virtual void StopAccepting() = 0;
  // HTTP requests that have been read, and not yet answered in full.
  virtual uint32_t open_requests() const = 0;
};

}  // namespace warpline::server
