// What any container on a node can send to the agent's shared socket.

#include "agent/launcher/protocol.h"
#include "agent/share/request.h"
#include "server/api/validation.h"
#include "tests/fuzz/targets.h"
#include "tests/support/unit.h"

namespace warpline::fuzz {
namespace {

bool RunLaunchRequest(std::string_view input) {
  const Result<v1::RunSpec> spec = agent::ParseLaunchRequest(input);
  if (!spec.ok()) return false;
  ExpectSendable(*spec);
  // The program is recorded by the time that the server sees its run.
  Must(server::ValidateRunSpec(*spec));
  return true;
}

std::vector<std::string> LaunchRequestSeeds() {
  std::string request = BytesOf(launch::kVersion);
  for (const char* field : {"nnightly", "gteam=vision", "tcuda,nvtx", "y1.5s", "d2m", "w/work",
                            "apython", "atrain.py"}) {
    request.append(field).push_back('\0');
  }
  return {request};
}

}  // namespace

const Target kLaunch = {RunLaunchRequest, LaunchRequestSeeds};

}  // namespace warpline::fuzz
