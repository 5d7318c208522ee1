// What the CLI, the server and the agent all know of a run on several hosts.
#pragma once

#include "common/status.h"
#include "warpline/v1/api.pb.h"

namespace warpline {

constexpr int kMaxHostsOfRun = 256;

// The server sets these for the program on each host. The index counts from 0.
constexpr const char* kHostIndexVariable = "WARPLINE_HOST_INDEX";
constexpr const char* kHostCountVariable = "WARPLINE_HOST_COUNT";
constexpr const char* kFirstHostVariable = "WARPLINE_FIRST_HOST";

// Whether this is one of them, with a value that the server could have given it.
bool IsGroupVariable(std::string_view name, std::string_view value);

inline bool IsGroupRequest(const v1::StartRunRequest& request) {
  return !request.hosts().empty() || !request.selector().empty();
}
inline bool IsGroup(const v1::Run& run) { return !run.members().empty(); }

// Refuses what cannot be done on several hosts. Any request for one host passes.
Status ValidateGroupRequest(const v1::StartRunRequest& request);

// "gpu1", "gpu1, gpu2" or "gpu1, gpu2 and 14 more".
std::string DescribeHostNames(const std::vector<std::string>& hosts);
std::string DescribeHostsOf(const v1::Run& run);

}  // namespace warpline
