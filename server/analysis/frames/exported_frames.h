// The frames in Nsight Graphics' exported tables, which have durations and no timeline.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/analysis/frames/costs.h"
#include "server/analysis/frames/series.h"

namespace warpline::server {

// The tables.
constexpr std::string_view kExportedMarkers = "ngfx_events";
constexpr std::string_view kExportedFrameTimes = "ngfx_frame_times";

struct ExportedFrames {
  // Its frames all start at 0, and there is at least one.
  Track track;
  // The export's number for each.
  std::vector<int64_t> numbers;
  // What their durations are.
  std::string note;
};

std::optional<ExportedFrames> FindExportedFrames(const Trace& trace);

// Each marker is a label, and one without markers inside it is also a pass.
GpuCosts CostsOfExportedMarkers(const Trace& trace, const ExportedFrames& frames, FrameRun run);

}  // namespace warpline::server
