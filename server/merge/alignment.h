#pragma once

#include <optional>
#include <vector>

#include "server/merge/surveyed_part.h"

namespace warpline::server {

// What must be added to the part's times to give wall time, if it tells.
std::optional<int64_t> WallOffsetOf(const SurveyedPart& part);

// Sets each part's time map, alignment and error, so that all their times are valid. Returns the
// part whose clock is kept, but for a shift if another's times would be negative.
Result<const SurveyedPart*> AlignParts(std::vector<SurveyedPart>* parts);

}  // namespace warpline::server
