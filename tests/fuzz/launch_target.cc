// What any container on a node can send to the agent's shared socket.

#include <stdexcept>

#include "agent/launcher/protocol.h"
#include "agent/share/request.h"
#include "tests/fuzz/targets.h"

namespace warpline::fuzz {
namespace {

bool RunLaunchRequest(std::string_view input) {
  const Result<v1::RunSpec> spec = agent::ParseLaunchRequest(input);
  if (!spec.ok()) return false;
  // The spool stores it, and parsing fails on text that is not UTF-8.
  v1::RunSpec stored;
  if (!stored.ParseFromString(spec->SerializeAsString()) || stored.command().empty() ||
      stored.delay_ns() < 0 || stored.duration_ns() < 0) {
    throw std::logic_error("an accepted request is not a valid run");
  }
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
