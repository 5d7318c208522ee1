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

Status Router::Call(std::string_view token, const Message& request, Message* response) const {
  ASSIGN_OR_RETURN(const Caller caller, authenticator_->Authenticate(token));
  const std::string& name = MethodTaking(request.GetDescriptor())->full_name();
  const Method* method = Find(name);
  if (method == nullptr) return Error(Code::kUnimplemented, "the server has no {}", name);
  RETURN_IF_ERROR(Authorize(caller, method->role));

  const Status status = method->handle(caller, request, response);
  if (status.code() == Code::kInternal) Log(LogLevel::kError, "{}: {}", name, status.message());
  // A message may quote a request at any length, and gRPC refuses a status past 8 KiB.
  constexpr size_t kMaxMessageBytes = 1000;
  if (status.message().size() <= kMaxMessageBytes) return {status.code(), ToUtf8(status.message())};
  return {status.code(), ToUtf8(status.message().substr(0, kMaxMessageBytes)) + "..."};
}

}  // namespace warpline::server
