#pragma once

// Boost 1.74's Asio uses std::exchange without including it.
#include <utility>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/thread_pool.hpp>

#include "server/api/http_routes.h"
#include "server/operation/call_gate.h"

namespace warpline::server {

// What a listener's sessions share.
struct HttpSetting {
  const HttpRoutes* routes = nullptr;
  CallGate* gate = nullptr;
  // Requests are handled here, so that a slow call holds up no other connection.
  boost::asio::thread_pool* workers = nullptr;
  // Read, and not yet answered in full.
  std::atomic<uint32_t> open_requests = 0;
  // Set aside for the large bodies of requests.
  std::atomic<uint64_t> body_bytes = 0;
};

struct HttpConnection {
  boost::asio::ip::tcp::socket socket;
  // Null for a plain one.
  boost::asio::ssl::context* tls;
  bool from_loopback;
  // If it is a failure, the first request gets it for an answer, and the connection ends.
  Status refusal;
};

// Serves HTTP/1.1 on a connection until it closes.
void StartHttpSession(HttpConnection connection, HttpSetting* setting);

}  // namespace warpline::server
