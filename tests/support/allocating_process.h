// Writes what the collector records of a process that allocates on one GPU.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "common/report/process_exit.h"
#include "common/report/writer.h"
#include "server/trace/time_window.h"

namespace warpline {

class AllocatingProcess {
 public:
  struct Event {
    int64_t time_ns = 0;
    uint64_t bytes = 0;
    // Of a framework's reservation: the bytes in tensors.
    uint64_t address = 0;
    uint32_t stack = 0;
    uint32_t thread = 1;
    v1::MemoryKind kind = v1::MEMORY_KIND_DEVICE;
    v1::Allocator allocator = v1::ALLOCATOR_DRIVER;
  };

  AllocatingProcess(ReportWriter* writer, int32_t pid, const std::string& gpu_uuid = "GPU-a")
      : writer_(writer), process_(writer->NewProcessId()), gpu_(writer->NewGpuId()) {
    v1::Process process;
    process.set_id(process_);
    process.set_pid(pid);
    process.set_cupti_version(130'001);
    writer->Put(process);
    v1::Gpu gpu;
    gpu.set_id(gpu_);
    gpu.set_uuid(gpu_uuid);
    writer->Put(gpu);
  }

  // Its later events are a framework's, or the driver's again.
  AllocatingProcess& Tensors(bool are_tensors = true) {
    are_tensors_ = are_tensors;
    return *this;
  }

  void Allocate(const Event& event) { Put(v1::SLICE_KIND_ALLOCATION, "cudaMalloc", event); }
  void Release(const Event& event) { Put(v1::SLICE_KIND_RELEASE, "cudaFree", event); }
  void Reserve(const Event& event) { Put(v1::SLICE_KIND_RESERVATION, nullptr, event); }
  void Fail(const Event& event, const v1::GpuOccupancy* occupancy = nullptr) {
    Put(v1::SLICE_KIND_FAILED_ALLOCATION, "cudaMalloc", event, occupancy);
  }

  void Exit(int64_t time_ns, uint64_t value = 0) {
    writer_->Add({time_ns, 0, 0, value, 0, TrackFor(v1::TRACK_KIND_MEMORY, 0),
                  Named(v1::SLICE_KIND_MARK, std::string(kProcessExitName))});
  }

  void Range(server::TimeWindow time, const std::string& name, uint32_t thread = 1) {
    writer_->Add({time.start_ns, time.length_ns(), 0, 0, 0, TrackFor(v1::TRACK_KIND_NVTX, thread),
                  Named(v1::SLICE_KIND_RANGE, name)});
  }
  void Operator(server::TimeWindow time, const std::string& name, uint32_t thread = 1) {
    writer_->Add({time.start_ns, time.length_ns(), 0, 0, NewLink(),
                  TrackFor(v1::TRACK_KIND_OPERATOR, thread), Named(v1::SLICE_KIND_OPERATOR, name)});
  }
  // Returns its link, which is a new one unless it is given.
  uint64_t Call(const Event& event, const std::string& name, uint64_t result, uint64_t link = 0) {
    if (link == 0) link = NewLink();
    writer_->Add({event.time_ns, 1, link, result, 0, TrackFor(v1::TRACK_KIND_API, event.thread),
                  Named(v1::SLICE_KIND_API, name)});
    return link;
  }

 private:
  uint64_t NewLink() { return uint64_t{process_} << 32 | ++links_; }

  uint32_t TrackFor(v1::TrackKind kind, uint32_t thread) {
    const auto [known, added] = tracks_.try_emplace({kind, thread});
    if (!added) return known->second;
    v1::Track track;
    track.set_id(known->second = writer_->NewTrackId());
    track.set_kind(kind);
    track.set_process(process_);
    track.set_thread(thread);
    if (kind == v1::TRACK_KIND_MEMORY || kind == v1::TRACK_KIND_TENSORS) track.set_gpu(gpu_);
    writer_->Put(track);
    return track.id();
  }

  uint32_t Named(v1::SliceKind kind, const std::string& name) {
    v1::Label label;
    label.set_kind(kind);
    label.set_name(writer_->InternString(name));
    return writer_->InternLabel(label);
  }

  void Put(v1::SliceKind kind, const char* call, const Event& event,
           const v1::GpuOccupancy* occupancy = nullptr) {
    uint64_t link = 0;
    if (call != nullptr && !are_tensors_) {
      link = Call(event, call, kind == v1::SLICE_KIND_FAILED_ALLOCATION ? 2 : 0);
    }
    if (event.stack != 0) {
      if (link == 0) link = NewLink();
      writer_->Add({event.time_ns, 0, link, 0, event.stack,
                    TrackFor(v1::TRACK_KIND_BACKTRACE, event.thread),
                    Named(v1::SLICE_KIND_BACKTRACE, "Backtrace")});
    }
    v1::Label label;
    label.set_kind(kind);
    label.mutable_transfer()->set_destination(event.kind);
    label.mutable_transfer()->set_allocator(are_tensors_ ? v1::ALLOCATOR_FRAMEWORK
                                                         : event.allocator);
    if (occupancy != nullptr) *label.mutable_occupancy() = *occupancy;
    const uint32_t track = are_tensors_ ? TrackFor(v1::TRACK_KIND_TENSORS, event.thread)
                                        : TrackFor(v1::TRACK_KIND_MEMORY, 0);
    writer_->Add(
        {event.time_ns, 0, link, event.bytes, event.address, track, writer_->InternLabel(label)});
  }

  ReportWriter* writer_;
  uint32_t process_;
  uint32_t gpu_;
  uint32_t links_ = 0;
  bool are_tensors_ = false;
  std::map<std::pair<v1::TrackKind, uint32_t>, uint32_t> tracks_;
};

}  // namespace warpline
