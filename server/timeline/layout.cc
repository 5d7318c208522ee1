#include "server/timeline/layout.h"

#include <algorithm>

#include "common/text.h"
#include "server/trace/cpu_tracks.h"

namespace warpline::server {
namespace {

// A name from a report, cut to what a row's heading can use.
std::string Heading(const std::string& name) {
  size_t size = std::min<size_t>(name.size(), 128);
  while (size > 0 && (name[size] & 0xc0) == 0x80) --size;
  return name.substr(0, size);
}

struct ThreadRowStyle {
  // Callers lie above what they call.
  int order;
  v1::RowKind kind;
  const char* title;
};

ThreadRowStyle StyleOfThreadRow(const v1::Track& track) {
  switch (track.kind()) {
    case v1::TRACK_KIND_NVTX:
      return {0, v1::ROW_KIND_NVTX, "NVTX"};
    case v1::TRACK_KIND_FUNCTION:
      return {1, v1::ROW_KIND_FUNCTION, "Functions"};
    case v1::TRACK_KIND_OPERATOR:
      return {2, v1::ROW_KIND_OPERATOR, "Operators"};
    case v1::TRACK_KIND_API:
      return {3, v1::ROW_KIND_API, "API"};
    case v1::TRACK_KIND_OS_CALL:
      return {4, v1::ROW_KIND_OS_CALL, "OS calls"};
    case v1::TRACK_KIND_SAMPLES:
      return {5, v1::ROW_KIND_SAMPLES, "CPU samples"};
    case v1::TRACK_KIND_THREAD_STATE:
      return {6, v1::ROW_KIND_THREAD_STATE, "State"};
    default:
      return {7, v1::ROW_KIND_FUNCTION, "Events"};
  }
}

class RowLayout {
 public:
  RowLayout(const Trace& tables, const WrittenRows& rows, v1::Timeline* timeline)
      : tables_(tables), rows_(rows), timeline_(timeline) {}

  std::vector<const WrittenRow*> Make() && {
    // By the number in its title, then by id.
    std::map<std::pair<uint32_t, uint32_t>, Tracks> by_gpu;
    std::map<uint32_t, Tracks> by_process;
    std::vector<const WrittenRow*> hidden;
    for (const auto& [id, row] : rows_.tracks) {
      const v1::Track& track = tables_.tracks[id].description;
      if (!IsShownTrack(track)) hidden.push_back(&row);
      if (track.kind() == v1::TRACK_KIND_STREAM || rows_.device_bytes.contains(id) ||
          rows_.pinned_bytes.contains(id)) {
        const uint32_t gpu = GpuOfTrack(tables_, track);
        by_gpu[{NumberOf(gpu), gpu}].push_back(&track);
      } else if (IsShownTrack(track)) {
        by_process[track.process()].push_back(&track);
      }
    }
    const std::string& host = tables_.origin.host();
    AddGroup({}, v1::GROUP_KIND_HOST, host.empty() ? "Host" : Heading(host), "");
    for (auto& [gpu, tracks] : by_gpu) AddGpu(gpu.second, std::move(tracks));
    std::vector<std::pair<uint64_t, uint32_t>> processes;
    processes.reserve(by_process.size());
    for (const auto& [process, tracks] : by_process)
      processes.emplace_back(RankOf(tracks), process);
    std::sort(processes.begin(), processes.end());
    for (const auto& [rank, process] : processes) {
      AddProcess(tables_.processes[process], std::move(by_process[process]));
    }
    order_.insert(order_.end(), hidden.begin(), hidden.end());
    return std::move(order_);
  }

 private:
  using Tracks = std::vector<const v1::Track*>;
  static constexpr uint32_t kHostGroup = 0;

  uint32_t NumberOf(uint32_t gpu) const {
    return gpu < tables_.gpus.size() && tables_.gpus[gpu].has_ordinal()
               ? tables_.gpus[gpu].ordinal()
               : gpu;
  }

  // Threads and processes with calls or ranges of their own come first, and the rest by samples.
  uint64_t RankOf(const Tracks& tracks) const {
    uint64_t samples = 0;
    for (const v1::Track* track : tracks) {
      if (!IsCpuTrack(track->kind())) return 0;
      if (track->kind() == v1::TRACK_KIND_SAMPLES)
        samples += rows_.tracks.at(track->id()).event_count;
    }
    return UINT64_MAX - samples;
  }

  uint32_t AddGroup(std::optional<uint32_t> parent, v1::GroupKind kind, std::string title,
                    std::string subtitle) {
    v1::TimelineGroup* group = timeline_->add_groups();
    group->set_id(timeline_->groups_size() - 1);
    if (parent) group->set_parent(*parent);
    group->set_kind(kind);
    group->set_title(std::move(title));
    group->set_subtitle(std::move(subtitle));
    return group->id();
  }

  // To the last group, if `from` has such a row.
  void AddRow(const std::map<uint32_t, WrittenRow>& from, uint32_t key, v1::RowKind kind,
              std::string title) {
    const auto found = from.find(key);
    if (found == from.end()) return;
    const WrittenRow& written = found->second;
    v1::TimelineRow* row = timeline_->add_rows();
    row->set_id(order_.size());
    row->set_group(timeline_->groups_size() - 1);
    row->set_kind(kind);
    row->set_title(std::move(title));
    row->set_lane_count(written.lanes.size());
    row->set_event_count(written.event_count);
    if (kind == v1::ROW_KIND_COUNTER) {
      row->set_unit(v1::UNIT_BYTES);
      row->set_max_value(static_cast<double>(written.max_value));
    }
    order_.push_back(&written);
  }

  void AddGpu(uint32_t id, Tracks tracks) {
    if (id < tables_.gpus.size()) {
      const v1::Gpu& gpu = tables_.gpus[id];
      const std::string title = Format("GPU {}", NumberOf(id));
      AddGroup(kHostGroup, v1::GROUP_KIND_GPU, title,
               gpu.name() == title ? "" : Heading(gpu.name()));
    } else {
      AddGroup(kHostGroup, v1::GROUP_KIND_GPU, "Unknown GPU", "");
    }
    const auto key = [](const v1::Track* track) {
      return std::tuple(track->kind() != v1::TRACK_KIND_STREAM, track->process(), track->stream(),
                        track->id());
    };
    std::sort(tracks.begin(), tracks.end(), [&](auto* a, auto* b) { return key(a) < key(b); });
    const bool shared = std::any_of(tracks.begin(), tracks.end(), [&](const v1::Track* track) {
      return track->process() != tracks.front()->process();
    });
    AddRow(rows_.idle, id, v1::ROW_KIND_IDLE, "Idle");
    for (const v1::Track* track : tracks) {
      const std::string owner =
          shared ? Format(" (pid {})", tables_.processes[track->process()].pid()) : "";
      if (track->kind() == v1::TRACK_KIND_STREAM) {
        AddRow(rows_.tracks, track->id(), v1::ROW_KIND_STREAM,
               Format("Stream {}{}", track->stream(), owner));
      }
      AddRow(rows_.device_bytes, track->id(), v1::ROW_KIND_COUNTER, "Allocated memory" + owner);
      AddRow(rows_.pinned_bytes, track->id(), v1::ROW_KIND_COUNTER, "Pinned host memory" + owner);
    }
  }

  void AddProcess(const v1::Process& process, Tracks tracks) {
    const uint32_t group =
        AddGroup(kHostGroup, v1::GROUP_KIND_PROCESS,
                 process.name().empty() ? "Process" : Heading(process.name()),
                 Format("pid {}{}", process.pid(),
                        process.has_rank() ? Format(", rank {}", process.rank()) : ""));
    timeline_->mutable_groups()->rbegin()->set_pid(process.pid());
    std::map<uint32_t, Tracks> by_thread;
    for (const v1::Track* track : tracks) by_thread[track->thread()].push_back(track);
    std::map<uint32_t, uint64_t> ranks;
    for (const auto& [thread, own] : by_thread) ranks[thread] = RankOf(own);
    const auto is_main = [&](const v1::Track* track) {
      return track->thread() == static_cast<uint32_t>(process.pid());
    };
    const auto key = [&](const v1::Track* track) {
      return std::tuple(!is_main(track), ranks.at(track->thread()), track->thread(),
                        StyleOfThreadRow(*track).order, track->id());
    };
    std::sort(tracks.begin(), tracks.end(), [&](auto* a, auto* b) { return key(a) < key(b); });
    for (auto first = tracks.begin(); first != tracks.end();) {
      const uint32_t thread = (*first)->thread();
      const auto end =
          std::find_if(first, tracks.end(), [&](auto* track) { return track->thread() != thread; });
      const auto named = std::find_if(first, end, [](auto* one) { return !one->name().empty(); });
      const char* unnamed = is_main(*first) ? "Main thread" : "Thread";
      AddGroup(group, v1::GROUP_KIND_THREAD, named != end ? Heading((*named)->name()) : unnamed,
               Format("tid {}", thread));
      timeline_->mutable_groups()->rbegin()->set_pid(process.pid());
      timeline_->mutable_groups()->rbegin()->set_thread(thread);
      for (; first != end; ++first) {
        const ThreadRowStyle style = StyleOfThreadRow(**first);
        AddRow(rows_.tracks, (*first)->id(), style.kind, style.title);
      }
    }
  }

  const Trace& tables_;
  const WrittenRows& rows_;
  v1::Timeline* timeline_;
  std::vector<const WrittenRow*> order_;
};

}  // namespace

std::vector<const WrittenRow*> LayOutRows(const Trace& tables, const WrittenRows& rows,
                                          v1::Timeline* timeline) {
  return RowLayout(tables, rows, timeline).Make();
}

}  // namespace warpline::server
