// A trace in Chrome's JSON. docs/formats/chrome.md lists its processes, threads and args.
#include <algorithm>
#include <map>
#include <set>

#include "common/report/gpu_name.h"
#include "common/text.h"
#include "common/units.h"
#include "server/formats/chrome/own_keys.h"
#include "server/formats/export/chrome_event.h"
#include "server/formats/export/chrome_tables.h"
#include "server/formats/export/memory_arguments.h"
#include "server/formats/export/nested_lanes.h"
#include "server/trace/queues.h"
#include "server/trace/whereabouts.h"

namespace warpline::server {
namespace chrome {
namespace {

// Tracks that share a row of the viewer, which is a thread in Chrome's terms.
struct RowKey {
  bool on_gpu;
  // The GPU or the process.
  uint32_t owner;
  // The thread, stream or swap chain.
  uint32_t number;
  // v1::TRACK_KIND_API stands for all that a thread calls, which mostly nests.
  v1::TrackKind kind;
  // Of a GPU's row.
  uint32_t process;

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison's 0 for a pointer.
  auto operator<=>(const RowKey&) const = default;
};

// Callers come before what they call. Empty for a track that holds no calls.
std::optional<int> DepthOfCalls(v1::TrackKind kind) {
  constexpr std::array kKinds = {v1::TRACK_KIND_NVTX, v1::TRACK_KIND_FUNCTION,
                                 v1::TRACK_KIND_OPERATOR, v1::TRACK_KIND_API,
                                 v1::TRACK_KIND_OS_CALL};
  const auto* found = std::find(kKinds.begin(), kKinds.end(), kind);
  return found == kKinds.end() ? std::nullopt : std::optional<int>(found - kKinds.begin());
}

RowKey RowOf(const v1::Track& track) {
  const v1::TrackKind kind = track.kind();
  const bool of_stream =
      kind == v1::TRACK_KIND_FRAMES || kind == v1::TRACK_KIND_PAGING || IsQueueTrack(track);
  const uint32_t number = of_stream ? track.stream() : track.thread();
  if (track.has_gpu()) {
    return {true, track.gpu(), of_stream || kind == v1::TRACK_KIND_TENSORS ? number : UINT32_MAX,
            kind, IsMetricTrack(track) ? 0 : track.process()};
  }
  return {false, track.process(), number, DepthOfCalls(kind) ? v1::TRACK_KIND_API : kind, 0};
}

std::string TitleOfRow(const v1::Track& track, const QueueTitles& queues) {
  if (IsQueueTrack(track)) return queues.Of(track);
  std::string thread = track.name().empty() ? Format("Thread {}", track.thread()) : track.name();
  switch (track.kind()) {
    case v1::TRACK_KIND_FRAMES:
      if (!track.name().empty()) return "Frames: " + track.name();
      return Format("Frames of swap chain {}", track.stream());
    case v1::TRACK_KIND_MEMORY:
    case v1::TRACK_KIND_TENSORS:
    case v1::TRACK_KIND_PAGING:
      return TitleOfMemoryTrack(track);
    case v1::TRACK_KIND_COMPILATION:
      return thread + ": compilations";
    case v1::TRACK_KIND_SYNC:
      return thread + ": waits";
    case v1::TRACK_KIND_SAMPLES:
      return thread + ": CPU samples";
    case v1::TRACK_KIND_THREAD_STATE:
      return thread + ": state";
    case v1::TRACK_KIND_BACKTRACE:
      return thread + ": backtraces";
    default:
      return thread;
  }
}

// Viewers tell processes and threads apart by their ids alone, and 0 is the idle task's.
class UniqueIds {
 public:
  uint32_t Take(int64_t wanted = 0) {
    const bool is_free = wanted > 0 && wanted < kFirstInvented && taken_.insert(wanted).second;
    return is_free ? wanted : next_++;
  }

 private:
  // Above any of Linux's own.
  static constexpr uint32_t kFirstInvented = 1 << 22;

  std::set<int64_t> taken_;
  uint32_t next_ = kFirstInvented;
};

class EventWriter {
 public:
  EventWriter(const Trace& trace, int64_t zero_ns, ExportFile* file)
      : trace_(trace),
        zero_ns_(zero_ns),
        file_(file),
        ranks_of_gpus_(RanksOfGpus(trace)),
        queues_(trace),
        places_of_calls_(trace.tracks.size()) {}

  void Write() {
    // Those of processes come first, so an arrow to GPU work knows where its call is.
    std::map<RowKey, Tracks> rows;
    for (const Track& track : trace_.tracks) {
      if (!track.slices.empty()) rows[RowOf(track.description)].push_back(&track);
    }
    for (auto& [key, tracks] : rows) {
      const uint32_t pid = PidOf(key);
      if (!IsReadingTrack(tracks.front()->description)) {
        WriteRow(key, pid, std::move(tracks));
        continue;
      }
      for (const Track* track : tracks) WriteReadings(*track, pid);
    }
  }

 private:
  using Tracks = std::vector<const Track*>;

  struct Place {
    uint32_t pid = 0;
    uint32_t tid = 0;
  };

  void Begin() { event_.assign(std::exchange(separator_, ",\n{")); }

  void End(Place place) {
    AppendNumber(place.pid, &event_.append(R"(,"pid":)"));
    AppendNumber(place.tid, &event_.append(R"(,"tid":)"));
    file_->Append(event_.append("}"));
  }

  void AddTime(int64_t time_ns) {
    AppendMicroseconds(time_ns - zero_ns_, &event_.append(R"(,"ts":)"));
  }

  void End(const Slice& slice, Place place) {
    AddTime(slice.start_ns);
    if (!IsInstant(trace_, slice)) {
      AppendMicroseconds(slice.duration_ns, &event_.append(R"(,"dur":)"));
    }
    AppendOwnFields(slice, &event_);
    End(place);
  }

  // `what` is "process" or "thread". They are shown in the order in which they are named.
  void Name(std::string_view what, Place place, std::string_view name) {
    Begin();
    AppendString(name,
                 &event_.append(Format(R"("ph":"M","name":"{}_name","args":{{"name":)", what)));
    event_ += '}';
    End(place);
    Begin();
    event_ +=
        Format(R"("ph":"M","name":"{}_sort_index","args":{{"sort_index":{}}})", what, named_++);
    End(place);
  }

  uint32_t PidOf(const RowKey& key) {
    uint32_t& pid = pids_by_owner_[{key.on_gpu, key.owner}];
    if (pid != 0) return pid;
    std::string name;
    if (key.on_gpu) {
      const v1::Gpu& gpu = trace_.gpus[key.owner];
      pid = pids_.Take();
      name = Format("GPU {}", NumberOfGpu(gpu));
      if (!gpu.name().empty() && gpu.name() != name) name += ": " + gpu.name();
      if (const auto rank = ranks_of_gpus_[key.owner]) name += Format(", rank {}", *rank);
      if (IsMerged(trace_) && !gpu.host().empty()) name += " on " + gpu.host();
    } else {
      const v1::Process& process = trace_.processes[key.owner];
      pid = pids_.Take(process.pid());
      name = process.name().empty() ? "Process" : process.name();
      if (IsMerged(trace_) || pid != static_cast<uint32_t>(process.pid())) {
        name += Format(" ({})", IdOfProcess(trace_, process));
      }
    }
    Name("process", {pid}, name);
    return pid;
  }

  void WriteReadings(const Track& track, uint32_t pid) {
    const v1::Label& label = trace_.LabelOf(track.slices.front());
    std::string name = trace_.NameOf(label);
    if (!counter_names_.emplace(pid, name).second) name += Format(" #{}", track.description.id());
    std::string head = R"("ph":"C","name":)";
    AppendString(name, &head);
    const std::string& unit = label.gauge().unit();
    AppendString(unit.empty() ? "value" : unit, &head.append(R"(,"args":{)"));
    for (const Slice& slice : track.slices) {
      if (!file_->status().ok()) return;
      Begin();
      event_.append(head).append(Format(":{}}}", ReadingOf(slice)));
      End(slice, {pid});
    }
  }

  static std::vector<const Slice*> InOrder(Tracks tracks) {
    std::stable_sort(tracks.begin(), tracks.end(), [](const Track* a, const Track* b) {
      return DepthOfCalls(a->description.kind()) < DepthOfCalls(b->description.kind());
    });
    std::vector<const Slice*> slices;
    for (const Track* track : tracks) {
      for (const Slice& slice : track->slices) slices.push_back(&slice);
    }
    if (tracks.size() == 1) return slices;
    std::stable_sort(slices.begin(), slices.end(), [](const Slice* a, const Slice* b) {
      return std::pair(a->start_ns, -a->duration_ns) < std::pair(b->start_ns, -b->duration_ns);
    });
    return slices;
  }

  void WriteRow(const RowKey& key, uint32_t pid, Tracks tracks) {
    const std::string title = TitleOfRow(tracks.front()->description, queues_);
    NestedLanes lanes(key.kind != v1::TRACK_KIND_STREAM && key.kind != v1::TRACK_KIND_PAGING);
    std::vector<Place> places;
    for (const Slice* slice : InOrder(std::move(tracks))) {
      if (!file_->status().ok()) return;
      const size_t lane = lanes.Place(*slice, IsInstant(trace_, *slice), [](size_t, int64_t) {});
      if (lane == places.size()) {
        places.push_back({pid, tids_.Take(key.kind == v1::TRACK_KIND_API ? key.number : 0)});
        Name("thread", places.back(), lane == 0 ? title : Format("{} ({})", title, lane + 1));
      }
      Begin();
      AppendMeaning(trace_, *slice, &event_);
      End(*slice, places[lane]);
      if (trace_.TrackOf(*slice).kind() == v1::TRACK_KIND_API) {
        places_of_calls_[slice->track].push_back(places[lane]);
      } else if (IsGpuWork(trace_.KindOf(*slice))) {
        WriteArrow(*slice, places[lane]);
      }
    }
  }

  void WriteArrow(const Slice& work, Place place) {
    const Slice* call = trace_.links.CallOf(work);
    if (call == nullptr) return;
    const std::vector<Place>& places = places_of_calls_[call->track];
    const size_t index = call - trace_.tracks[call->track].slices.data();
    if (index >= places.size()) return;
    ++arrow_count_;
    const auto add = [&](std::string_view phase, const Slice& slice, Place where) {
      Begin();
      AppendNumber(arrow_count_,
                   &event_.append(phase).append(R"(,"cat":"ac2g","name":"ac2g","id":)"));
      AddTime(slice.start_ns);
      End(where);
    };
    add(R"("ph":"s")", *call, places[index]);
    add(R"("ph":"f","bp":"e")", work, place);
  }

  const Trace& trace_;
  int64_t zero_ns_;
  ExportFile* file_;
  std::vector<std::optional<uint32_t>> ranks_of_gpus_;
  QueueTitles queues_;
  // By track, and then as its slices are.
  std::vector<std::vector<Place>> places_of_calls_;
  std::map<std::pair<bool, uint32_t>, uint32_t> pids_by_owner_;
  std::set<std::pair<uint32_t, std::string>> counter_names_;
  UniqueIds pids_;
  UniqueIds tids_;
  uint64_t named_ = 0;
  uint64_t arrow_count_ = 0;
  std::string event_;
  std::string_view separator_ = "\n{";
};

void NoteWhatViewersLack(const Trace& trace, std::vector<std::string>* notes) {
  std::vector<std::string_view> unseen;
  if (trace.stacks.size() > 1) unseen.emplace_back("call stacks");
  if (!trace.measurements.empty() || !trace.samples.empty()) unseen.emplace_back("kernel counters");
  if (!trace.sources.empty()) unseen.emplace_back("source files");
  if (!trace.pipelines.empty()) unseen.emplace_back("pipelines and shaders");
  if (!trace.totals.empty() || !trace.tables.empty()) unseen.emplace_back("totals and tables");
  if (unseen.empty()) return;
  notes->push_back(Format("Only Warpline reads these parts of the file: {}.", Join(unseen, ", ")));
}

Status WriteChromeTrace(const Trace& trace, ExportTarget* target) {
  // Viewers hold times in doubles, which nanoseconds since 1970 do not fit.
  int64_t zero_ns = trace.origin.start_ns();
  for (const Track& track : trace.tracks) {
    if (!track.slices.empty()) zero_ns = std::min(zero_ns, track.slices.front().start_ns);
  }
  ASSIGN_OR_RETURN(ExportFile file, ExportFile::Create(target));
  file.Append(Format(R"({{"{}":{},"{}":"{}","displayTimeUnit":"ns",)", kVersionKey, kOwnVersion,
                     kZeroKey, zero_ns));
  if (trace.origin.start_unix_ns() > 0) {
    file.Append(Format(R"("baseTimeNanoseconds":{},)",
                       trace.origin.start_unix_ns() - (trace.origin.start_ns() - zero_ns)));
  }
  file.Append(Format("\n\"{}\":", kTablesKey));
  if (const size_t left_out = WriteTables(trace, &file); left_out > 0) {
    target->notes.push_back(Format("The file lacks {} of more than 8 MiB.",
                                   CountOf(left_out, "kernel listing, shader or source file",
                                           "kernel listings, shaders or source files")));
  }
  file.Append(",\n\"traceEvents\":[");
  EventWriter(trace, zero_ns, &file).Write();
  file.Append("\n]}\n");
  NoteWhatViewersLack(trace, &target->notes);
  return file.Finish();
}

}  // namespace
}  // namespace chrome

const Exporter kChromeExporter = {v1::EXPORT_FORMAT_CHROME, ".json", chrome::WriteChromeTrace};

}  // namespace warpline::server
