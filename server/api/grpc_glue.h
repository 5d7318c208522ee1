// What the gRPC services share.
#pragma once

#include <grpcpp/server_context.h>

#include "server/api/router.h"

namespace warpline::server {

inline std::string_view TokenOf(const grpc::ServerContextBase& context) {
  const auto found = context.client_metadata().find("authorization");
  if (found == context.client_metadata().end()) return {};
  return BearerToken({found->second.data(), found->second.size()});
}

inline grpc::Status ToGrpc(const Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), status.message()};
}

}  // namespace warpline::server

// Implements a generated service's method by passing it to the class's `router_`.
#define WL_ROUTED(method, response_type)                                                \
  grpc::Status method(grpc::ServerContext* context, const v1::method##Request* request, \
                      v1::response_type* response) override {                           \
    return ToGrpc(router_->Call(TokenOf(*context), *request, response));                \
  }
