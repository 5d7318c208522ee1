// The finding about frames that took much longer than those around them. No replay prices it: its
// saving is their time beyond the usual.
#pragma once

#include <optional>
#include <vector>

#include "server/analysis/frames/hitches.h"
#include "warpline/v1/diagnosis.pb.h"

namespace warpline::server {

constexpr const char* kFrameHitchId = "frame_hitch";
// For sums over many reports.
constexpr const char* kFrameHitchTitle = "Some frames hitch";

// `places` are the hitches among `frame_count` frames, which lie in a window of `window_ns`. It
// leaves the saving's percentage to the caller.
std::optional<v1::Finding> FindFrameHitch(const Trace& trace, const FrameSeries& series,
                                          const std::vector<size_t>& places, size_t frame_count,
                                          int64_t window_ns, HitchFinder* finder);

}  // namespace warpline::server
