#pragma once

#include <functional>
#include <string>

#include "common/status.h"

namespace warpline::cli {

// Replaces %h with the host's name, %p with this process's id, %q{VAR} with a variable and %% with
// %. %n becomes the first number from 1 that gives a path that `is_free`. Any other % stays.
Result<std::string> ExpandOutput(const std::string& pattern,
                                 const std::function<bool(const std::string&)>& is_free);

// Whether the ranks of a job may expand it to different paths.
bool MayDifferByRank(std::string_view pattern);

}  // namespace warpline::cli
