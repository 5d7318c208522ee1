// What a merged report says of itself.
#pragma once

#include <string>
#include <vector>

#include "server/merge/surveyed_part.h"

namespace warpline::server {

struct MergedDescription {
  v1::Origin origin;
  v1::Ending ending;
  // Those on what is missing come first.
  std::vector<std::string> notes;
};

// `parts` are aligned to `kept`, which is one of them. `missing` are those that have no file.
Result<MergedDescription> DescribeMerge(const std::vector<SurveyedPart>& parts,
                                        const SurveyedPart& kept,
                                        const std::vector<v1::Part>& missing,
                                        const MergeOptions& options);

// Host, source and failure, cut to fit an origin.
v1::Part NewPart(const MergePart& input);

}  // namespace warpline::server
