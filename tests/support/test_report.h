// A report that a test writes by hand and reads back as the server would.
#pragma once

#include <string>

#include "common/report/writer.h"
#include "server/trace/load.h"
#include "tests/support/unit.h"

namespace warpline {

class TestReport {
 public:
  explicit TestReport(const v1::Origin& origin = {})
      : writer_(Must(ReportWriter::Create(path(), origin))) {}

  ReportWriter& writer() { return writer_; }
  std::string path() const { return scratch_.Path("report.wlr"); }

  // A stream of a new process, which knows the GPU under an id of its own.
  uint32_t AddStream(const std::string& gpu_uuid = "GPU-a") {
    v1::Process process;
    process.set_id(writer_.NewProcessId());
    writer_.Put(process);
    v1::Gpu gpu;
    gpu.set_id(writer_.NewGpuId());
    gpu.set_uuid(gpu_uuid);
    writer_.Put(gpu);
    v1::Track track;
    track.set_id(writer_.NewTrackId());
    track.set_kind(v1::TRACK_KIND_STREAM);
    track.set_process(process.id());
    track.set_gpu(gpu.id());
    writer_.Put(track);
    return track.id();
  }

  uint32_t Label(v1::SliceKind kind, std::string_view name) {
    v1::Label label;
    label.set_kind(kind);
    label.set_name(writer_.InternString(name));
    return writer_.InternLabel(label);
  }
  uint32_t Kernel(std::string_view name) { return Label(v1::SLICE_KIND_KERNEL, name); }

  void Add(uint32_t track, uint32_t label, int64_t start_ns, int64_t end_ns, uint64_t value = 0) {
    writer_.Add({.start_ns = start_ns,
                 .duration_ns = end_ns - start_ns,
                 .value = value,
                 .track = track,
                 .label = label});
  }

  // Returns the file's bytes.
  std::string Finish(int64_t end_ns = 0) {
    v1::Ending ending;
    ending.set_end_ns(end_ns);
    Must(writer_.Finish(ending));
    return Must(ReadFile(path()));
  }

  server::Trace FinishAndLoad(int64_t end_ns = 0) {
    Finish(end_ns);
    return Must(server::LoadTrace(path()));
  }

 private:
  Scratch scratch_;
  ReportWriter writer_;
};

}  // namespace warpline
