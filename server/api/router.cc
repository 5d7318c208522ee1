#include "server/api/router.h"

#include "common/channel.h"
#include "common/log.h"

namespace warpline::server {

void Router::Register(Method method) {
  const std::string& name = MethodTaking(method.request_prototype->GetDescriptor())->full_name();
  methods_.emplace(name, std::move(method));
}

const Router::Method* Router::Find(const std::string& name) const {
  const auto found = methods_.find(name);
  return found != methods_.end() ? &found->second : nullptr;
}

Status Router::Call(const Credentials& credentials, const Message& request,
                    Message* response) const {
  const auto* descriptor = MethodTaking(request.GetDescriptor());
  const std::string& name = descriptor->name();
  const Method* method = Find(descriptor->full_name());
  if (method == nullptr) return Error(Code::kUnimplemented, "the server has no {}", name);
  Result<Caller> caller = authenticator_->Authenticate(credentials.token);
  if (Status refusal = caller.ok() ? Authorize(*caller, method->role) : caller.status();
      !refusal.ok()) {
    return interceptor_ != nullptr ? interceptor_->OnRefused(name, credentials.address, refusal)
                                   : refusal;
  }
  caller->address = credentials.address;

  const auto proceed = [&] { return method->handle(*caller, request, response); };
  const Status status =
      interceptor_ != nullptr ? interceptor_->Around(*caller, name, proceed) : proceed();
  if (status.code() == Code::kInternal) Log(LogLevel::kError, "{}: {}", name, status.message());
  // A message may quote a request at any length, and gRPC refuses a status past 8 KiB.
  constexpr size_t kMaxMessageBytes = 1000;
  if (status.message().size() <= kMaxMessageBytes) return {status.code(), ToUtf8(status.message())};
  return {status.code(), ToUtf8(status.message().substr(0, kMaxMessageBytes)) + "..."};
}

}  // namespace warpline::server
