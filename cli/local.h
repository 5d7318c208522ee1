// Servers and agents that the CLI starts on its own machine, and what it keeps in WARPLINE_HOME.
#pragma once

#include <memory>
#include <optional>

#include "cli/child.h"
#include "warpline/v1/local.pb.h"

namespace warpline::cli {

struct LocalServer {
  // Returns once it serves.
  static Result<LocalServer> Start(std::vector<std::string> flags);
  // For one command, on WARPLINE_HOME's data or, with `scratch`, on none.
  static Result<LocalServer> StartPrivate(bool scratch, uint16_t port = 0);
  // The same on a Unix socket, which needs no network and serves no browser.
  static Result<LocalServer> StartOnSocket(bool scratch);

  // The server outlives the agent, so it can finish an upload even if the CLI is killed. With
  // `stdout_to_stderr`, what the agent and its programs print goes there.
  Result<std::unique_ptr<Child>> StartAgent(std::vector<std::string> flags,
                                            bool stdout_to_stderr) const;

  std::unique_ptr<Child> process;
  v1::LocalAccess access;
};

// Tells other commands of `warpline up`'s server for as long as the file stays open.
Result<File> AdvertiseServer(const v1::LocalAccess& access);
std::optional<v1::LocalAccess> AdvertisedServer();

std::string LoginPath();
// The server that WARPLINE_SERVER or `warpline login` has chosen, if either has.
Result<std::optional<v1::LocalAccess>> ChosenServer();

// Whether --host means this machine, which it can only while no server is chosen. Fails if it
// names another and no server could know of it.
Result<bool> IsLocalHost(const std::string& host);

}  // namespace warpline::cli
