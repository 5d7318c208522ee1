#pragma once

#include <grpcpp/security/server_credentials.h>

#include "server/operation/certificates.h"

namespace warpline::server {

// TLS with whatever `certificates` holds when a connection arrives.
std::shared_ptr<grpc::ServerCredentials> CurrentTlsCredentials(const Certificates* certificates);

}  // namespace warpline::server
