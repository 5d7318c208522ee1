#pragma once

#include <map>
#include <string>

#include "common/endpoint.h"
#include "server/access/trusted_proxies.h"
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
  HttpRoutes(const Router* router, Authenticator* authenticator, Endpoint public_endpoint,
             TrustedProxies proxies = {})
      : router_(router),
        authenticator_(authenticator),
        public_(std::move(public_endpoint)),
        proxies_(std::move(proxies)) {}

  // May block for as long as a call does.
  HttpResponse Handle(const HttpRequest& request) const;
  static HttpResponse Failure(const Status& status);

 private:
  Result<HttpResponse> Route(const HttpRequest& request) const;
  Status CheckSource(const HttpRequest& request) const;
  bool IsOwnOrigin(const HttpRequest& request, std::string_view origin) const;
  // With the bearer token, if there is one.
  Credentials CredentialsOf(const HttpRequest& request) const;
  // Empty unless a trusted proxy sent it.
  std::string_view ProxyHeader(const HttpRequest& request, const std::string& name) const;
  Result<HttpResponse> Call(const HttpRequest& request, std::string_view method_name) const;
  Result<HttpResponse> SignIn(const HttpRequest& request) const;
  Result<HttpResponse> SignOut(const HttpRequest& request) const;

  std::string CookieName() const;
  std::string CookieToken(const HttpRequest& request) const;
  HttpResponse SetCookie(const HttpRequest& request, std::string_view token, int64_t seconds) const;

  const Router* router_;
  Authenticator* authenticator_;
  Endpoint public_;
  TrustedProxies proxies_;
};

}  // namespace warpline::server
