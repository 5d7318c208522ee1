#pragma once

// Boost 1.74's Asio uses std::exchange without including it.
#include <utility>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/thread_pool.hpp>

#include "server/api/http_routes.h"

namespace warpline::server {

// Serves HTTP/1.1 on a connection until it closes. `tls` is null for a plain one. Requests are
// handled on `workers`, so that a slow call holds up no other connection.
void StartHttpSession(boost::asio::ip::tcp::socket socket, boost::asio::ssl::context* tls,
                      bool from_loopback, const HttpRoutes* routes,
                      boost::asio::thread_pool* workers);

}  // namespace warpline::server
