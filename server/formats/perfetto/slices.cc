#include "server/formats/perfetto/slices.h"

#include <algorithm>

#include "server/formats/perfetto/own_names.h"
#include "server/trace/memory_tracks.h"
#include "server/trace/trace.h"

namespace warpline::server::perfetto {

void Slices::Begin(uint32_t track, uint32_t sequence, int64_t time_ns, const Meaning& meaning) {
  report_->Cover(time_ns, time_ns);
  edges_.push_back({time_ns, track, sequence, static_cast<uint32_t>(meanings_.size())});
  meanings_.push_back(meaning);
}

void Slices::End(uint32_t track, uint32_t sequence, int64_t time_ns) {
  report_->Cover(time_ns, time_ns);
  edges_.push_back({time_ns, track, sequence, kEnd});
}

void Slices::Add(uint32_t track, int64_t start_ns, int64_t duration_ns, const Meaning& meaning) {
  if (!HasValidTimes({start_ns, duration_ns})) return report_->AddLoss("invalid timestamps");
  if (meaning.track == v1::TRACK_KIND_UNSPECIFIED) return;
  report_->Cover(start_ns, start_ns + duration_ns);
  whole_.push_back(
      {start_ns, start_ns + duration_ns, track, static_cast<uint32_t>(meanings_.size())});
  meanings_.push_back(meaning);
}

// `edges` are one track's, a sequence after another.
void Slices::Pair(std::span<Edge> edges) {
  // ROCm's tools write each end right after its beginning, even where slices overlap. In order of
  // time those would get each other's ends.
  bool in_pairs = edges.size() % 2 == 0 && edges.front().sequence != kUnordered;
  for (size_t at = 0; in_pairs && at < edges.size(); at += 2) {
    const Edge& end = edges[at + 1];
    in_pairs = edges[at].meaning != kEnd && end.meaning == kEnd &&
               edges[at].sequence == end.sequence && edges[at].time_ns <= end.time_ns;
  }
  if (!in_pairs) {
    std::stable_sort(edges.begin(), edges.end(),
                     [](const Edge& a, const Edge& b) { return a.time_ns < b.time_ns; });
  }
  // As positions in `whole_`, which so keeps the order of beginnings.
  std::vector<size_t> open;
  for (const Edge& edge : edges) {
    if (edge.meaning != kEnd) {
      open.push_back(whole_.size());
      whole_.push_back({edge.time_ns, report_->last_ns(), edge.track, edge.meaning});
    } else if (open.empty()) {
      report_->AddLoss("an end without a beginning");
    } else {
      whole_[open.back()].end_ns = edge.time_ns;
      open.pop_back();
    }
  }
  for (const size_t at : open) {
    Meaning& meaning = meanings_[whole_[at].meaning];
    if (meaning.track == v1::TRACK_KIND_STREAM) {
      report_->AddLoss("GPU work without an end");
      meaning = {};
    } else {
      report_->AddNote("Slices that were still open when the trace ended run to its end.");
    }
  }
}

LaunchJoiner& Slices::JoinerOf(uint32_t process) {
  return joiners_.try_emplace(process, report_).first->second;
}

Status Slices::MoveTo(uint32_t track) {
  if (place_.track == track) return {};
  ASSIGN_OR_RETURN(const uint32_t process, tracks_->Process(tracks_->PidOf(track)));
  const std::string& name = (*tracks_)[track].name;
  place_ = {.track = track,
            .process = process,
            .stream = NumberAfter(name, "queue").value_or(NumberAfter(name, "stream").value_or(0))};
  return {};
}

Status Slices::NameQueue(uint32_t track, const Meaning& work) {
  const std::string& name = (*tracks_)[track].name;
  if (!work.stream || name == Format("{}{}", kUnnamedStreamPrefix, *work.stream)) return {};
  ASSIGN_OR_RETURN(const std::optional<uint32_t> gpu, tracks_->GpuAbove(track));
  if (!gpu) return {};
  report_->NameTrack(
      report_->StreamTrack(place_.process, *gpu, work.context, work.stream.value_or(0)), name);
  return {};
}

Status Slices::WriteBesideWork(uint32_t track, const Meaning& meaning, Slice slice) {
  if (!place_.gpu) {
    ASSIGN_OR_RETURN(place_.gpu, tracks_->GpuAbove(track));
  }
  if (!place_.gpu) {
    report_->AddLoss("command buffers, labels and draws of no GPU");
    return {};
  }
  slice.track =
      report_->QueueTrack(meaning.track, place_.process, *place_.gpu, meaning.stream.value_or(0));
  report_->Add(slice);
  return {};
}

Status Slices::WriteOfMemory(uint32_t track, const Meaning& meaning, Slice slice) {
  if (!place_.gpu) {
    ASSIGN_OR_RETURN(place_.gpu, tracks_->GpuAbove(track));
  }
  const bool is_paging = meaning.track == v1::TRACK_KIND_PAGING;
  const uint32_t number = meaning.stream.value_or(0);
  if (!place_.gpu && !(is_paging && number == v1::PAGING_ROW_CPU_FAULTS)) {
    report_->AddLoss("allocations and migrations of no GPU");
    return {};
  }
  const uint32_t gpu = place_.gpu.value_or(0);
  if (is_paging) {
    slice.track = report_->PagingTrack(place_.process, gpu, static_cast<v1::PagingRow>(number));
  } else if (meaning.track == v1::TRACK_KIND_TENSORS) {
    slice.track = report_->TensorTrack(place_.process, number, gpu);
  } else {
    slice.track = report_->MemoryTrack(place_.process, gpu);
  }
  slice.link = ReportBuilder::Link(place_.process, meaning.correlation);
  report_->Add(slice);
  return {};
}

Status Slices::WriteWork(const Whole& slice, const Meaning& meaning) {
  if (!meaning.gpu && !place_.gpu) {
    ASSIGN_OR_RETURN(place_.gpu, tracks_->GpuOf(slice.track));
    RETURN_IF_ERROR(NameQueue(slice.track, meaning));
  }
  std::optional<uint32_t> gpu = place_.gpu;
  if (meaning.gpu) {
    ASSIGN_OR_RETURN(gpu, tracks_->Gpu(*meaning.gpu));
  }
  const auto alias = aliases_.find(meaning.correlation);
  const LaunchJoiner::Work work = {
      .start_ns = slice.start_ns,
      .duration_ns = slice.end_ns - slice.start_ns,
      .bytes = meaning.value,
      .graph_node = meaning.object,
      .correlation = alias == aliases_.end() ? meaning.correlation : alias->second,
      .label = meaning.label,
      .gpu = gpu.value_or(0),
      .context = meaning.context,
      .stream = meaning.stream.value_or(place_.stream)};
  if (gpu) {
    gpus_of_streams_.try_emplace({place_.process, work.stream}, *gpu);
    JoinerOf(place_.process).Add(work);
  } else {
    work_of_no_gpu_.emplace_back(place_.process, work);
  }
  return {};
}

Status Slices::WriteWorkOfNoGpu() {
  for (auto& [process, work] : work_of_no_gpu_) {
    auto known = gpus_of_streams_.find({process, work.stream});
    if (known == gpus_of_streams_.end()) known = gpus_of_streams_.lower_bound({process, 0});
    if (known != gpus_of_streams_.end() && known->first.first == process) {
      work.gpu = known->second;
    } else {
      ASSIGN_OR_RETURN(work.gpu, tracks_->Gpu(0));
      report_->AddNote("The trace does not say which GPU did some work, which is shown on GPU 0.");
    }
    JoinerOf(process).Add(work);
  }
  return {};
}

Status Slices::Write(const Whole& whole) {
  const Meaning& meaning = meanings_[whole.meaning];
  if (meaning.track == v1::TRACK_KIND_UNSPECIFIED) return {};
  RETURN_IF_ERROR(MoveTo(whole.track));
  if (meaning.track == v1::TRACK_KIND_STREAM) return WriteWork(whole, meaning);
  const uint32_t process = place_.process;
  Slice slice = {.start_ns = whole.start_ns,
                 .duration_ns = whole.end_ns - whole.start_ns,
                 .value = meaning.value,
                 .object = meaning.object,
                 .label = meaning.label};
  if (DescribesQueue(meaning.track) || meaning.track == v1::TRACK_KIND_COMPILATION) {
    slice.link = ReportBuilder::Link(process, meaning.correlation);
  }
  if (DescribesQueue(meaning.track)) return WriteBesideWork(whole.track, meaning, slice);
  if (IsMemoryTrack(meaning.track)) return WriteOfMemory(whole.track, meaning, slice);
  if (meaning.track == v1::TRACK_KIND_FRAMES) {
    slice.track = report_->FrameTrack(process, meaning.stream.value_or(0));
    if (const std::string_view name = (*tracks_)[whole.track].name;
        name.starts_with(kNamedFramesPrefix)) {
      report_->NameTrack(slice.track, name.substr(kNamedFramesPrefix.size()));
    }
    report_->Add(slice);
    return {};
  }
  if (!place_.thread) place_.thread = tracks_->Thread(whole.track, process);
  const uint32_t thread = *place_.thread;
  if (meaning.track == v1::TRACK_KIND_API) {
    JoinerOf(process).Add(LaunchJoiner::Call{.start_ns = slice.start_ns,
                                             .duration_ns = slice.duration_ns,
                                             .correlation = meaning.correlation,
                                             .process = process,
                                             .thread = thread,
                                             .label = meaning.label,
                                             .result = static_cast<uint32_t>(meaning.value)});
    return {};
  }
  if (meaning.track == v1::TRACK_KIND_OPERATOR) {
    slice.object = ++operator_count_;
    JoinerOf(process).Add(
        LaunchJoiner::Operator{whole.start_ns, whole.end_ns, 0, operator_count_, process, thread});
  }
  slice.track = report_->ThreadTrack(meaning.track, process, thread);
  report_->Add(slice);
  return {};
}

Status Slices::Write() {
  std::stable_sort(edges_.begin(), edges_.end(), [](const Edge& a, const Edge& b) {
    return std::pair(a.track, a.sequence) < std::pair(b.track, b.sequence);
  });
  for (auto first = edges_.begin(); first != edges_.end();) {
    const auto last = std::find_if(first, edges_.end(),
                                   [&](const Edge& edge) { return edge.track != first->track; });
    Pair({first, last});
    first = last;
  }
  edges_ = std::vector<Edge>();
  for (; !whole_.empty(); whole_.pop_front()) RETURN_IF_ERROR(Write(whole_.front()));
  meanings_.clear();
  RETURN_IF_ERROR(WriteWorkOfNoGpu());
  for (auto& [process, joiner] : joiners_) joiner.Write(process);
  return {};
}

}  // namespace warpline::server::perfetto
