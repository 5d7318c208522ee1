#include "cli/local.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/endpoint.h"
#include "common/json.h"
#include "common/local_socket.h"
#include "common/process.h"
#include "common/text.h"
#include "common/token.h"

namespace warpline::cli {
namespace {

std::string AdvertisementPath() { return WarplineHome() + "/up.json"; }

Result<v1::LocalAccess> ReadAccess(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string json, ReadFile(path));
  v1::LocalAccess access;
  if (MessageFromJson(json, &access).ok()) return access;
  return Error(Code::kDataLoss, "{} is damaged; delete it", path);
}

bool SameServer(const std::string& a, const std::string& b) {
  const Result<Endpoint> first = Endpoint::Parse(a);
  const Result<Endpoint> second = Endpoint::Parse(b);
  return first.ok() && second.ok() && first->Url() == second->Url();
}

// Connecting a datagram socket only looks up the route; nothing is sent.
bool IsLoopbackUp() {
  const UniqueFd probe(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address = {AF_INET, htons(kDefaultPort), {htonl(INADDR_LOOPBACK)}};
  return connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

Result<LocalServer> StartPrivateAt(const std::string& address, bool scratch) {
  std::vector<std::string> flags = {"--private", "--quiet", "--listen=" + address};
  if (scratch) flags.emplace_back("--scratch");
  return LocalServer::Start(std::move(flags));
}

}  // namespace

Result<LocalServer> LocalServer::Start(std::vector<std::string> flags) {
  ASSIGN_OR_RETURN(const std::string program, FindSibling("warpline-server"));
  ASSIGN_OR_RETURN(Pipe ready, Pipe::Create());
  const int ready_fd = ready.write.get();
  flags.insert(flags.begin(), {program, "--no-variables", Format("--ready-fd={}", ready_fd)});
  LocalServer server;
  ASSIGN_OR_RETURN(server.process,
                   Child::Start({.arguments = std::move(flags),
                                 .files = {{ready_fd, ready_fd}, {STDERR_FILENO, STDOUT_FILENO}},
                                 .with_lifeline = true}));
  ready.write.Close();
  ASSIGN_OR_RETURN(const std::string answer, ReadAll(ready.read.get()));
  if (answer.starts_with('{') && MessageFromJson(answer, &server.access).ok()) return server;
  return Status(server.process->Finish() == 2 ? Code::kInvalidArgument : Code::kFailedPrecondition,
                answer.empty() ? "the local server did not start" : answer);
}

Result<LocalServer> LocalServer::StartPrivate(bool scratch, uint16_t port) {
  if (port == 0 && !IsLoopbackUp()) return StartOnSocket(scratch);
  return StartPrivateAt(Format("127.0.0.1:{}", port), scratch);
}

Result<LocalServer> LocalServer::StartOnSocket(bool scratch) {
  return StartPrivateAt(Format("{}warpline-{}", kLocalSocketScheme, RandomHex(16)), scratch);
}

Result<std::unique_ptr<Child>> LocalServer::StartAgent(std::vector<std::string> flags,
                                                       bool stdout_to_stderr) const {
  ASSIGN_OR_RETURN(const std::string program, FindSibling("warpline-agent"));
  const int server_lifeline = process->lifeline();
  flags.insert(flags.begin(), {program, "--no-variables", "--server=" + access.url(),
                               Format("--hold-fd={}", server_lifeline)});
  Child::Options options = {.arguments = std::move(flags),
                            .variables = {{"WARPLINE_TOKEN", access.agent_token()}},
                            .files = {{server_lifeline, server_lifeline}},
                            .with_lifeline = true};
  if (stdout_to_stderr) options.files.emplace_back(STDERR_FILENO, STDOUT_FILENO);
  return Child::Start(std::move(options));
}

Result<File> AdvertiseServer(const v1::LocalAccess& access) {
  RETURN_IF_ERROR(WriteFileDurably(AdvertisementPath(), MessageToJson(access)));
  ASSIGN_OR_RETURN(File file, File::Open(AdvertisementPath(), O_RDWR));
  file.Lock();
  return file;
}

std::optional<v1::LocalAccess> AdvertisedServer() {
  // Without the lock the file is stale, and its port may be a stranger's by now.
  const Result<File> file = File::Open(AdvertisementPath(), O_RDONLY);
  if (!file.ok() || !file->IsLocked()) return std::nullopt;
  Result<v1::LocalAccess> access = ReadAccess(AdvertisementPath());
  return access.ok() ? std::optional(*std::move(access)) : std::nullopt;
}

std::string LoginPath() { return WarplineHome() + "/login.json"; }

Result<std::optional<v1::LocalAccess>> ChosenServer() {
  v1::LocalAccess access;
  if (Exists(LoginPath())) {
    ASSIGN_OR_RETURN(access, ReadAccess(LoginPath()));
  }
  // A saved token goes only to the server that it was saved for.
  if (const std::string url = GetVariable("WARPLINE_SERVER"); !url.empty()) {
    if (!SameServer(url, access.url())) access.Clear();
    access.set_url(url);
  }
  if (access.url().empty()) return std::optional<v1::LocalAccess>();
  access.set_token(std::string(Trim(GetVariable("WARPLINE_TOKEN", access.token()))));
  access.set_ca_file(GetVariable("WARPLINE_CA_FILE", access.ca_file()));
  access.set_cert_file(GetVariable("WARPLINE_CERT_FILE", access.cert_file()));
  access.set_key_file(GetVariable("WARPLINE_KEY_FILE", access.key_file()));
  if (access.token().empty()) {
    return Error(Code::kUnauthenticated,
                 "{} needs a token: set WARPLINE_TOKEN, or `warpline login`", access.url());
  }
  return std::optional(access);
}

Result<bool> IsLocalHost(const std::string& host) {
  ASSIGN_OR_RETURN(const auto chosen, ChosenServer());
  if (chosen) return false;
  if (host.empty() || host == "localhost" || host == HostName()) return true;
  if (AdvertisedServer()) return false;
  return Error(Code::kNotFound,
               "there is no host '{}' without a server; choose one with `warpline login URL`",
               host);
}

}  // namespace warpline::cli
