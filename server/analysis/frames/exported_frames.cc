#include "server/analysis/frames/exported_frames.h"

#include <algorithm>
#include <map>

#include "common/saturating.h"

namespace warpline::server {
namespace {

// Calls `visit(frame, time_ns, path)`. Both tables have those columns.
template <typename Visit>
void ForEachExportedTime(const Trace& trace, std::string_view name, Visit visit) {
  for (const v1::Table& table : trace.tables) {
    if (table.name() != name || table.columns_size() < 3) continue;
    for (const v1::Row& row : table.rows()) {
      const int64_t time_ns = row.cells(1).integer();
      if (time_ns >= 0) visit(row.cells(0).integer(), time_ns, row.cells(2).text());
    }
  }
}

// By path, whether a marker holds others and lies in another. A name may itself hold a slash, so
// only a path that the table has is a parent.
struct ExportedMarker {
  bool has_parent = false;
  bool has_child = false;
};

std::map<std::string_view, ExportedMarker> FindExportedMarkers(const Trace& trace) {
  std::map<std::string_view, ExportedMarker> markers;
  ForEachExportedTime(trace, kExportedMarkers,
                      [&](int64_t, int64_t, std::string_view path) { markers.try_emplace(path); });
  for (auto& [path, marker] : markers) {
    for (std::string_view outer = path; !marker.has_parent && outer.find('/') != outer.npos;) {
      outer = outer.substr(0, outer.rfind('/'));
      const auto parent = markers.find(outer);
      if (parent != markers.end()) marker.has_parent = parent->second.has_child = true;
    }
  }
  return markers;
}

}  // namespace

std::optional<ExportedFrames> FindExportedFrames(const Trace& trace) {
  ExportedFrames frames;
  std::map<int64_t, int64_t> times_ns;
  const auto add = [&](int64_t frame, int64_t time_ns, std::string_view) {
    times_ns[frame] = std::min(kMaxTimeNs - 1, SaturatingSum(times_ns[frame], time_ns));
  };
  ForEachExportedTime(trace, kExportedFrameTimes, add);
  frames.note = "A frame's time is the GPU's alone, as Nsight Graphics exports no other.";
  if (times_ns.empty()) {
    std::map<std::string_view, ExportedMarker> markers = FindExportedMarkers(trace);
    ForEachExportedTime(trace, kExportedMarkers,
                        [&](int64_t frame, int64_t time_ns, std::string_view path) {
                          if (!markers[path].has_parent) add(frame, time_ns, path);
                        });
    frames.note =
        "A frame's time is the GPU time of its outermost markers. FRAME.xls has the whole.";
  }
  if (times_ns.empty()) return std::nullopt;
  frames.track.description.set_name("Traced frames");
  for (const auto& [number, time_ns] : times_ns) {
    frames.numbers.push_back(number);
    frames.track.slices.push_back({.duration_ns = time_ns});
  }
  return frames;
}

GpuCosts CostsOfExportedMarkers(const Trace& trace, const ExportedFrames& frames, FrameRun run) {
  std::map<std::string_view, v1::GpuCost> sums;
  ForEachExportedTime(
      trace, kExportedMarkers, [&](int64_t frame, int64_t time_ns, std::string_view path) {
        if (frame < frames.numbers[run.first] || frame > frames.numbers[run.end() - 1]) return;
        v1::GpuCost& cost = sums[path];
        cost.set_count(cost.count() + 1);
        cost.set_total_ns(SaturatingSum(cost.total_ns(), time_ns));
        cost.set_max_ns(std::max(cost.max_ns(), time_ns));
      });
  std::map<std::string_view, ExportedMarker> markers = FindExportedMarkers(trace);
  GpuCosts costs;
  for (auto& [path, cost] : sums) {
    cost.set_name(std::string(path));
    cost.set_per_frame_ns(static_cast<double>(cost.total_ns()) / static_cast<double>(run.count));
    costs.labels.push_back(cost);
    if (!markers[path].has_child) costs.passes.emplace_back(cost).set_kind("marker");
  }
  int64_t whole_ns = 0;
  for (size_t i = run.first; i < run.end(); ++i) {
    whole_ns = SaturatingSum(whole_ns, frames.track.slices[i].duration_ns);
  }
  RankGpuCosts(whole_ns, &costs.passes);
  RankGpuCosts(whole_ns, &costs.labels);
  return costs;
}

}  // namespace warpline::server
