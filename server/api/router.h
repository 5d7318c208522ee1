#pragma once

#include <functional>
#include <map>
#include <memory>

#include "server/access/audit_log.h"
#include "server/access/authenticator.h"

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
// can reach a handler without a token, or without an entry in the audit log.
class Router {
 public:
  using Message = google::protobuf::Message;

  struct Method {
    Need need;
    const Message* request_prototype;
    const Message* response_prototype;
    std::function<Status(const Caller&, const Message&, Message*, AuditNote*)> handle;
    bool audited;
    // Like "GetReport".
    std::string name;
  };

  Router(Authenticator* authenticator, AuditLog* audit)
      : authenticator_(authenticator), audit_(audit) {}

  // For a call that only reads, or that only carries on what an audited one began.
  template <typename Object, typename Request, typename Response>
  void Add(Need need, Object* object,
           Result<Response> (Object::*handler)(const Caller&, const Request&)) {
    const auto handle = [object, handler](const Caller& caller, const Message& request,
                                          Message* response, AuditNote* /*note*/) -> Status {
      ASSIGN_OR_RETURN(*static_cast<Response*>(response),
                       (object->*handler)(caller, static_cast<const Request&>(request)));
      return {};
    };
    Register({need, &Request::default_instance(), &Response::default_instance(), handle, false});
  }

  // For a call that changes, runs or downloads.
  template <typename Object, typename Request, typename Response>
  void Add(Need need, Object* object,
           Result<Response> (Object::*handler)(const Caller&, const Request&, AuditNote*)) {
    const auto handle = [object, handler](const Caller& caller, const Message& request,
                                          Message* response, AuditNote* note) -> Status {
      ASSIGN_OR_RETURN(*static_cast<Response*>(response),
                       (object->*handler)(caller, static_cast<const Request&>(request), note));
      return {};
    };
    Register({need, &Request::default_instance(), &Response::default_instance(), handle, true});
  }

  // Before serving.
  void Intercept(Interceptor* interceptor) { interceptor_ = interceptor; }

  // `name` is like "warpline.v1.Warpline.GetReport". Null if there is no such call.
  const Method* Find(const std::string& name) const;
  // Admits the caller to the call that takes `request`, and makes it.
  Status Call(const Credentials& credentials, const Message& request, Message* response) const;

  // The two halves of Call, for what is no unary RPC or must not be parsed for a stranger.
  Result<Caller> Admit(const Credentials& credentials, std::string_view action, Need need) const;
  Status Perform(const Caller& admitted, std::string_view action, bool audited,
                 const std::function<Status(AuditNote*)>& work) const;

 private:
  void Register(Method method);

  Authenticator* authenticator_;
  AuditLog* audit_;
  Interceptor* interceptor_ = nullptr;
  std::map<std::string, Method> methods_;
};

}  // namespace warpline::server
