#pragma once

#include <string>

#include "warpline/v1/report.pb.h"

namespace warpline::cli {

// A table of a merged report's parts, after an empty line. Empty for any other report.
std::string PartsAsText(const v1::Origin& origin, size_t width);

// "node1", or "4 hosts". Empty if that is not known.
std::string DescribeHosts(const v1::Origin& origin);

}  // namespace warpline::cli
