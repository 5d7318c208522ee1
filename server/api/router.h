#pragma once

#include <functional>
#include <map>
#include <memory>

#include "server/api/authenticator.h"

namespace warpline::server {

// Sees every unary call, on the thread that serves it. `method` is like "GetReport", and always one
// that the server has, or "Unknown".
class Interceptor {
 public:
  virtual ~Interceptor() = default;
  // For a caller whose role allows the call. Returns what `proceed` does, or refuses without it.
  virtual Status Around(const Caller& caller, std::string_view method,
                        const std::function<Status()>& proceed) = 0;
  // For a caller who was not recognised or lacks the role. Returns what to tell them.
  virtual Status OnRefused(std::string_view method, const std::string& address,
                           const Status& reason) = 0;
};

// The unary calls, each with the role that it needs. gRPC and HTTP both go through here, so neither
// can reach a handler without a token.
class Router {
 public:
  using Message = google::protobuf::Message;

  struct Method {
    v1::Role role;
    const Message* request_prototype;
    const Message* response_prototype;
    std::function<Status(const Caller&, const Message&, Message*)> handle;
  };

  explicit Router(const Authenticator* authenticator) : authenticator_(authenticator) {}

  template <typename Object, typename Request, typename Response>
  void Add(v1::Role role, Object* object,
           Result<Response> (Object::*handler)(const Caller&, const Request&)) {
    const auto handle = [object, handler](const Caller& caller, const Message& request,
                                          Message* response) -> Status {
      ASSIGN_OR_RETURN(*static_cast<Response*>(response),
                       (object->*handler)(caller, static_cast<const Request&>(request)));
      return {};
    };
    Register({role, &Request::default_instance(), &Response::default_instance(), handle});
  }

  // Before serving.
  void Intercept(Interceptor* interceptor) { interceptor_ = interceptor; }

  // `name` is like "warpline.v1.Warpline.GetReport". Null if there is no such call.
  const Method* Find(const std::string& name) const;
  // Makes the call that takes `request`.
  Status Call(const Credentials& credentials, const Message& request, Message* response) const;

 private:
  void Register(Method method);

  const Authenticator* authenticator_;
  Interceptor* interceptor_ = nullptr;
  std::map<std::string, Method> methods_;
};

}  // namespace warpline::server
