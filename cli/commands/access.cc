#include <termios.h>
#include <unistd.h>

#include <iostream>

#include "cli/client.h"
#include "cli/commands/commands.h"
#include "cli/output/terminal.h"
#include "common/json.h"
#include "common/process.h"
#include "common/text.h"

namespace warpline::cli {
namespace {

constexpr std::string_view kTokenFragment = "#token=";

std::string AskForToken() {
  termios shown{};
  const bool is_terminal = tcgetattr(STDIN_FILENO, &shown) == 0;
  if (is_terminal) {
    termios hidden = shown;
    hidden.c_lflag = (hidden.c_lflag & ~static_cast<tcflag_t>(ECHO)) | ECHONL;
    tcsetattr(STDIN_FILENO, TCSANOW, &hidden);
    std::cerr << "Token: " << std::flush;
  }
  std::string line;
  std::getline(std::cin, line);
  if (is_terminal) tcsetattr(STDIN_FILENO, TCSANOW, &shown);
  return line;
}

Result<v1::LocalAccess> AccessFrom(const LoginOptions& options) {
  // A link from a browser also names a page.
  const size_t scheme = options.url.find("://");
  const size_t path = options.url.find_first_of("/#", scheme == std::string::npos ? 0 : scheme + 3);
  ASSIGN_OR_RETURN(const Endpoint endpoint, Endpoint::Parse(options.url.substr(0, path)));

  std::string token = options.token;
  if (!options.token_file.empty()) {
    ASSIGN_OR_RETURN(token, ReadFile(options.token_file));
  } else if (const size_t at = options.url.find(kTokenFragment); at != std::string::npos) {
    token = options.url.substr(at + kTokenFragment.size());
  }
  if (token.empty()) token = GetVariable("WARPLINE_TOKEN");
  if (token.empty()) token = AskForToken();
  if (Trim(token).empty()) {
    return Status(Code::kInvalidArgument,
                  "no token was given; an admin makes one with `warpline users add`");
  }
  v1::LocalAccess access;
  access.set_url(endpoint.Url());
  access.set_token(std::string(Trim(token)));
  return access;
}

// A new token, and the address at which its holder finds the server.
Result<v1::LocalAccess> Invite(const std::string& name, v1::Role role) {
  ASSIGN_OR_RETURN(const Client client, Client::Connect());
  if (client.own_server()) {
    return Status(
        Code::kFailedPrecondition,
        "this needs a server: start one with `warpline up --listen 0.0.0.0`, or choose one "
        "with `warpline login URL`");
  }
  v1::CreateTokenRequest request;
  request.set_name(ToUtf8(name));
  request.set_role(role);
  ASSIGN_OR_RETURN(const auto identity, client.Call<v1::Identity>(v1::GetIdentityRequest()));
  ASSIGN_OR_RETURN(const auto token, client.Call<v1::Token>(request));

  // An address that works from here is a better guess than the server's idea of its own name.
  const Endpoint& used = client.channel().endpoint();
  v1::LocalAccess access;
  access.set_url(used.tls ? used.Url() : identity.server_url());
  access.set_token(token.token());
  if (const Result<Endpoint> endpoint = Endpoint::Parse(access.url());
      endpoint.ok() && endpoint->IsLoopback()) {
    PrintMessage(
        Format("warning: other machines cannot reach {}; for them, start the server with "
               "--listen 0.0.0.0",
               access.url()));
  }
  return access;
}

}  // namespace

Status Login(const LoginOptions& options) {
  ASSIGN_OR_RETURN(const v1::LocalAccess access, AccessFrom(options));
  ASSIGN_OR_RETURN(const Client client, Client::ConnectTo(access));
  ASSIGN_OR_RETURN(const auto identity, client.Call<v1::Identity>(v1::GetIdentityRequest()));
  RETURN_IF_ERROR(MakeDirectories(WarplineHome()));
  RETURN_IF_ERROR(WriteFileDurably(LoginPath(), MessageToJson(access)));
  PrintMessage(Format("Signed in to {} as {} ({}).", access.url(), identity.name(),
                      EnumWord(v1::Role_descriptor(), identity.role())));
  return {};
}

Status Logout() {
  RemoveTree(LoginPath());
  PrintMessage(GetVariable("WARPLINE_SERVER").empty()
                   ? "Signed out; commands now work on this machine."
                   : "Signed out, but WARPLINE_SERVER still chooses a server.");
  return {};
}

Status AddHost(const std::string& name) {
  ASSIGN_OR_RETURN(const v1::LocalAccess access, Invite(name, v1::ROLE_AGENT));
  PrintMessage(
      Format("Run this on {}. It lets the server's users run any program there as you; "
             "--allow and --run-as narrow that.",
             name));
  // In a variable, because every user of a host can read a command line.
  return PrintResult(
      Format("WARPLINE_TOKEN={} warpline-agent --server {} --allow '*' --run-as \"$(id -u)\"\n",
             ShellQuoted(access.token()), ShellQuoted(access.url())));
}

Status AddUser(const std::string& name, bool admin) {
  ASSIGN_OR_RETURN(const v1::LocalAccess access,
                   Invite(name, admin ? v1::ROLE_ADMIN : v1::ROLE_OPERATOR));
  PrintMessage(Format("Give this to {}. The link also signs a browser in.", name));
  return PrintResult(
      Format("warpline login {}\n",
             ShellQuoted(Format("{}/{}{}", access.url(), kTokenFragment, access.token()))));
}

}  // namespace warpline::cli
