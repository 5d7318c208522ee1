#include "common/channel.h"

#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>

#include "common/file.h"
#include "common/process.h"
#include "common/text.h"
#include "common/tls.h"
#include "common/token.h"
#include "warpline/v1/agent.pb.h"
#include "warpline/v1/api.pb.h"

namespace warpline {
namespace {

Result<std::shared_ptr<grpc::ChannelCredentials>> Credentials(const Endpoint& endpoint,
                                                              std::string_view pin, const ClientTls& tls,
                                                              grpc::ChannelArguments* arguments) {
  if (!endpoint.tls && !endpoint.IsLoopback()) {
    return Error(Code::kInvalidArgument, "{} is not on this machine, so it needs https://",
                 endpoint.Url());
  }
  ASSIGN_OR_RETURN(const std::string certificate, ProbeServer(endpoint));
  if (!endpoint.tls) return grpc::InsecureChannelCredentials();

  grpc::SslCredentialsOptions options;
  for (const auto& [path, pem] : {std::pair{&tls.ca_file, &options.pem_root_certs},
                                  {&tls.cert_file, &options.pem_cert_chain},
                                  {&tls.key_file, &options.pem_private_key}}) {
    if (path->empty()) continue;
    ASSIGN_OR_RETURN(*pem, ReadFile(*path));
  }
  if (!pin.empty()) {
    ASSIGN_OR_RETURN(const std::string shown, CertificatePin(certificate));
    if (shown != pin) {
      return Error(Code::kUnauthenticated,
                   "the certificate of {} is not the one that the token pins; the token is "
                   "mistyped or belongs to another server",
                   endpoint.Url());
    }
    options.pem_root_certs = certificate;
    arguments->SetSslTargetNameOverride(kPinnedServerName);
  }
  return grpc::SslCredentials(options);
}

}  // namespace

const google::protobuf::MethodDescriptor* MethodTaking(
    const google::protobuf::Descriptor* request) {
  for (const google::protobuf::FileDescriptor* file :
       {v1::StartRunRequest::descriptor()->file(), v1::AppendRequest::descriptor()->file()}) {
    const google::protobuf::ServiceDescriptor* service = file->service(0);
    for (int i = 0; i < service->method_count(); ++i) {
      if (service->method(i)->input_type() == request) return service->method(i);
    }
  }
  return nullptr;
}

Result<Channel> Channel::Open(const Endpoint& endpoint, const std::string& token, const ClientTls& tls) {
  if (!LooksLikeToken(token)) {
    return Status(Code::kUnauthenticated, "the token is not a Warpline token, which starts 'wl_'");
  }
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveTimeoutMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 200);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  // A new Channel must mean a new connection, to the address that was just probed.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  ASSIGN_OR_RETURN(const auto credentials, Credentials(endpoint, TokenPin(token), tls, &arguments));

  Channel channel;
  channel.endpoint_ = endpoint;
  channel.token_ = token;
  channel.channel_ =
      grpc::CreateCustomChannel("dns:///" + endpoint.Authority(), credentials, arguments);
  return channel;
}

void Channel::Authenticate(grpc::ClientContext* context) const {
  context->AddMetadata("authorization", "Bearer " + token_);
}

Status Channel::Explain(const grpc::Status& status) const {
  const auto code = static_cast<Code>(status.error_code());
  if (code == Code::kDeadlineExceeded) {
    return Error(code, "the server at {} did not answer in time", endpoint_.Url());
  }
  if (code != Code::kUnavailable) return {code, status.error_message()};
  if (endpoint_.tls && TokenPin(token_).empty() &&
      status.error_message().find("andshake") != std::string::npos) {
    return Error(Code::kUnauthenticated,
                 "the certificate of {} is not trusted, and the token pins none; is the token "
                 "whole?",
                 endpoint_.Url());
  }
  return Error(code, "lost the server at {}: {}", endpoint_.Url(), status.error_message());
}

Status Channel::Invoke(const google::protobuf::Message& request,
                       google::protobuf::Message* response, std::chrono::seconds timeout) const {
  const google::protobuf::MethodDescriptor* method = MethodTaking(request.GetDescriptor());
  if (method == nullptr || method->output_type() != response->GetDescriptor()) {
    return Error(Code::kInternal, "no call takes {} and returns {}", request.GetTypeName(),
                 response->GetTypeName());
  }
  grpc::ClientContext context;
  Authenticate(&context);
  context.set_deadline(std::chrono::system_clock::now() + timeout);

  grpc::TemplatedGenericStub<google::protobuf::Message, google::protobuf::Message> stub(channel_);
  grpc::CompletionQueue queue;
  const std::string path = Format("/{}/{}", method->service()->full_name(), method->name());
  const auto call = stub.PrepareUnaryCall(&context, path, request, &queue);
  call->StartCall();
  grpc::Status status;
  call->Finish(response, &status, &status);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
  return Explain(status);
}

void SilenceLibraryLogs() {
  if (!GetVariable("GRPC_VERBOSITY").empty()) return;
  gpr_set_log_function([](gpr_log_func_args*) {});
  google::protobuf::SetLogHandler(nullptr);
}

}  // namespace warpline
