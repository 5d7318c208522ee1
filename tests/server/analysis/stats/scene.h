// A report written call by call, and its tables as lines of text.
#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "common/text.h"
#include "server/analysis/stats/stats.h"
#include "tests/support/test_report.h"

namespace warpline::server::stats {

// Times are from the program's start. Process N has the pid 100 + N, and GPU N the number 4 + N.
class Scene {
 public:
  static constexpr int64_t kOriginNs = 5000;

  Scene() : report_(Origin()) {
    for (const char* name : {"a", "b"}) {
      v1::Process program;
      program.set_id(writer().NewProcessId());
      program.set_pid(100 + static_cast<int>(program.id()));
      program.set_name(name);
      writer().Put(program);
      v1::Gpu device;
      device.set_id(writer().NewGpuId());
      device.set_ordinal(4 + device.id());
      device.set_name("H100");
      device.set_uuid(Format("GPU-{}0ff", name));
      writer().Put(device);
    }
  }

  // Where the next events go.
  uint32_t process = 0;
  uint32_t thread = 1;
  uint32_t gpu = 0;
  uint32_t stream = 7;

  static v1::Label Of(v1::SliceKind kind) {
    v1::Label label;
    label.set_kind(kind);
    return label;
  }
  v1::Label RangeIn(const char* domain, bool start_end = false) {
    v1::Label label = Of(v1::SLICE_KIND_RANGE);
    label.mutable_annotation()->set_domain(writer().InternString(domain));
    label.mutable_annotation()->set_start_end(start_end);
    return label;
  }

  void Range(const char* name, TimeWindow time, const v1::Label& label = Of(v1::SLICE_KIND_RANGE)) {
    Add(v1::TRACK_KIND_NVTX, label, name, time, {});
  }
  void Operator(const char* name, TimeWindow time, uint64_t id) {
    Add(v1::TRACK_KIND_OPERATOR, Of(v1::SLICE_KIND_OPERATOR), name, time, {.object = id});
  }
  // Returns its link.
  uint64_t Call(const char* name, TimeWindow time, Slice slice = {}) {
    slice.link = uint64_t{process + 1} << 32 | ++calls_;
    Add(v1::TRACK_KIND_API, Of(v1::SLICE_KIND_API), name, time, slice);
    return slice.link;
  }
  void Work(const v1::Label& label, const char* name, TimeWindow time, const Slice& slice = {}) {
    Add(v1::TRACK_KIND_STREAM, label, name, time, slice);
  }
  void Kernel(const char* name, TimeWindow time, uint64_t link = 0) {
    Work(Of(v1::SLICE_KIND_KERNEL), name, time, {.link = link});
  }
  // With a call that lasts 2 ns.
  void Launch(const char* name, int64_t call_ns, TimeWindow time, uint64_t in_operator = 0) {
    Kernel(name, time, Call("launch", {call_ns, call_ns + 2}, {.object = in_operator}));
  }

  // Ends the report.
  const Trace& trace() {
    if (!trace_) trace_ = report_.FinishAndLoad();
    return *trace_;
  }

 private:
  static v1::Origin Origin() {
    v1::Origin origin;
    origin.set_start_ns(kOriginNs);
    return origin;
  }
  ReportWriter& writer() { return report_.writer(); }

  uint32_t TrackOf(v1::TrackKind kind) {
    const bool on_gpu = kind == v1::TRACK_KIND_STREAM;
    const auto [entry, added] =
        tracks_.try_emplace({kind, process, on_gpu ? gpu : 0, on_gpu ? stream : thread});
    if (!added) return entry->second;
    v1::Track track;
    track.set_id(entry->second = writer().NewTrackId());
    track.set_kind(kind);
    track.set_process(process);
    if (on_gpu) {
      track.set_gpu(gpu);
      track.set_stream(stream);
      track.set_context(gpu);
    } else {
      track.set_thread(thread);
      track.set_name(thread == 1 ? "main" : "");
    }
    writer().Put(track);
    return track.id();
  }

  void Add(v1::TrackKind kind, v1::Label label, const char* name, TimeWindow time, Slice slice) {
    label.set_name(writer().InternString(name));
    slice.start_ns = kOriginNs + time.start_ns;
    slice.duration_ns = time.length_ns();
    slice.track = TrackOf(kind);
    slice.label = writer().InternLabel(label);
    writer().Add(slice);
  }

  TestReport report_;
  std::map<std::tuple<v1::TrackKind, uint32_t, uint32_t, uint32_t>, uint32_t> tracks_;
  uint32_t calls_ = 0;
  std::optional<Trace> trace_;
};

// Each row's cells under `keys`, or all of them, with spaces between. An absent cell is "-".
inline Texts Lines(const Trace& trace, std::string_view name, const Texts& keys = {},
                   const v1::EventFilter& filter = {}) {
  const Table table = Must(PrepareStats(trace, name, filter));
  Texts lines;
  for (size_t index = 0; index < table.head().total_rows(); ++index) {
    v1::Row row;
    table.WriteRow(index, &row);
    EXPECT_EQ(row.cells_size(), table.head().columns_size());
    Texts cells;
    std::map<std::string, std::string> by_key;
    for (const v1::Cell& cell : row.cells()) {
      std::string& text = by_key[table.head().columns(static_cast<int>(cells.size())).key()];
      text = cell.has_text() ? cell.text() : "-";
      if (cell.has_real()) text = Format("{}", cell.real());
      if (cell.has_integer()) text = std::to_string(cell.integer());
      cells.push_back(text);
    }
    EXPECT_EQ(by_key.size(), cells.size()) << "two columns share a key";
    if (!keys.empty()) cells.clear();
    for (const std::string& key : keys) cells.push_back(by_key.at(key));
    lines.push_back(Join(cells, " "));
  }
  return lines;
}

inline std::string NotesOf(const Trace& trace, std::string_view name) {
  return Join(Must(PrepareStats(trace, name)).head().notes(), " ");
}

}  // namespace warpline::server::stats
