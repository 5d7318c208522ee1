#pragma once

#include <string>
#include <vector>

#include "common/text.h"
#include "warpline/v1/api.pb.h"

namespace warpline::server {

// At least one, which may be empty. The report of a run on several hosts names them all in its
// origin's host, with commas between, which no host's name has.
inline std::vector<std::string> HostsOfReport(const v1::Report& report) {
  const std::vector<std::string_view> hosts = Split(report.origin().host(), ',');
  return {hosts.begin(), hosts.end()};
}

}  // namespace warpline::server
