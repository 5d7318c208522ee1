#pragma once

#include <memory>
#include <optional>

#include "common/tls.h"
#include "server/api/router.h"
#include "server/runs/run_queue.h"

namespace warpline::server {

// Serves gRPC on connections that the Listener has accepted.
class GrpcServer {
 public:
  static Result<std::unique_ptr<GrpcServer>> Start(const Router* router,
                                                   const Authenticator* authenticator, Fleet* fleet,
                                                   RunQueue* queue,
                                                   const std::optional<TlsIdentity>& tls);
  // Ends the agents' streams, and waits for the calls in progress.
  virtual ~GrpcServer() = default;

  // Takes a non-blocking socket from which nothing has been read.
  virtual void Adopt(int fd, bool tls) = 0;
};

}  // namespace warpline::server
