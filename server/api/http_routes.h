#pragma once

#include <map>
#include <string>

#include "common/endpoint.h"
#include "server/api/router.h"

namespace warpline::server {

struct HttpRequest {
  std::string method;
  std::string target;
  // By lower-case name.
  std::map<std::string, std::string> headers;
  std::string body;
  bool tls = false;
  bool from_loopback = false;
  // The peer's IP address.
  std::string address;
};

struct HttpResponse {
  unsigned status = 200;
  std::map<std::string, std::string> headers;
  std::string body;
};

// What each HTTP request means: a call of the public API in JSON or binary protobuf, a sign-in, or
// a file of the web application. The files hold no data and are the only thing served without a
// token.
class HttpRoutes {
 public:
  HttpRoutes(const Router* router, Authenticator* authenticator, Endpoint public_endpoint)
      : router_(router), authenticator_(authenticator), public_(std::move(public_endpoint)) {}

  // May block for as long as a call does.
  HttpResponse Handle(const HttpRequest& request) const;
  static HttpResponse Failure(const Status& status);

 private:
  Result<HttpResponse> Route(const HttpRequest& request) const;
  Status CheckSource(const HttpRequest& request) const;
  Result<HttpResponse> Call(const HttpRequest& request, std::string_view method_name) const;
  Result<HttpResponse> SignIn(const HttpRequest& request) const;
  Result<HttpResponse> SignOut(const HttpRequest& request) const;

  std::string CookieName() const;
  std::string CookieToken(const HttpRequest& request) const;
  HttpResponse SetCookie(const HttpRequest& request, std::string_view token, int64_t seconds) const;

  const Router* router_;
  Authenticator* authenticator_;
  Endpoint public_;
};

}  // namespace warpline::server
