#include <termios.h>
#include <unistd.h>

#include <iostream>

#include "cli/client.h"
#include "cli/commands/commands.h"
#include "cli/output/access_view.h"
#include "cli/output/terminal.h"
#include "common/json.h"
#include "common/process.h"
#include "common/text.h"

namespace warpline::cli {
namespace {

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

// Later commands run in other directories.
std::string Absolute(const std::string& given, const char* variable) {
  const std::string path = given.empty() ? GetVariable(variable) : given;
  return path.empty() || path.starts_with('/') ? path : WorkingDirectory() + "/" + path;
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
  access.set_ca_file(Absolute(options.ca_file, "WARPLINE_CA_FILE"));
  access.set_cert_file(Absolute(options.cert_file, "WARPLINE_CERT_FILE"));
  access.set_key_file(Absolute(options.key_file, "WARPLINE_KEY_FILE"));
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
                      RoleWord(identity.role())));
  return {};
}

Status Logout() {
  RemoveTree(LoginPath());
  PrintMessage(GetVariable("WARPLINE_SERVER").empty()
                   ? "Signed out; commands now work on this machine."
                   : "Signed out, but WARPLINE_SERVER still chooses a server.");
  return {};
}

Status WhoAmI(OutputFormat format) {
  ASSIGN_OR_RETURN(const Client client, Client::Connect());
  ASSIGN_OR_RETURN(const auto identity, client.Call<v1::Identity>(v1::GetIdentityRequest()));
  if (format == OutputFormat::kJson) return PrintResult(JsonObject(identity).Text() + "\n");
  v1::Table table = NewTable({{"Name"}, {"Role"}, {"Covers"}, {"Expires"}, {"Server"}});
  AddRow(&table, {identity.name(), RoleWord(identity.role()), DescribeScope(identity.scope()),
                  TimeOrNever(identity.expires_unix_ns()),
                  client.own_server() ? "this machine" : client.channel().endpoint().Url()});
  return PrintList(table, format, "");
}

}  // namespace warpline::cli
