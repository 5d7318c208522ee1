#pragma once

#include <string>
#include <vector>

#include "common/status.h"
#include "warpline/v1/run.pb.h"

namespace warpline::cli {

// Lists in `spec` the files that `paths` name, without their hashes and uploads, and points the
// command's words at the copies. Returns where each file lies on this machine.
//
// A path under the working directory keeps its place in the scratch directory. Any other goes to
// the top, under its last name.
Result<std::vector<std::string>> PlanSending(const std::vector<std::string>& paths,
                                             v1::RunSpec* spec);

}  // namespace warpline::cli
