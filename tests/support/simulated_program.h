// A model of a CUDA program on an ideal GPU, which writes the report that it would leave.
#pragma once

#include <algorithm>
#include <map>

#include "common/clock.h"
#include "tests/support/test_report.h"

namespace warpline {

// How one vendor spells the program's calls.
struct SimulatedApi {
  const char* launch = "cudaLaunchKernel";
  const char* copy = "cudaMemcpyAsync";
  const char* synchronize = "cudaDeviceSynchronize";
  const char* allocate = "cudaMalloc";
  const char* free = "cudaFree";
  bool tells_host_memory = true;
};

class SimulatedProgram {
 public:
  static constexpr int64_t kCallNs = 5 * kMicrosecond;
  static constexpr int64_t kLatencyNs = 2 * kMicrosecond;
  static constexpr int64_t kQueueGapNs = 1500;
  static constexpr size_t kQueueDepth = 1024;
  static constexpr int64_t kPinnedBytesPerNs = 50;
  static constexpr int64_t kPageableBytesPerNs = 8;

  explicit SimulatedProgram(v1::Gpu gpu = {}, const SimulatedApi& api = {}) : api_(api) {
    v1::Process process;
    process.set_id(report_.writer().NewProcessId());
    report_.writer().Put(process);
    gpu.set_id(report_.writer().NewGpuId());
    report_.writer().Put(gpu);
  }

  int64_t now_ns() const { return now_ns_; }
  // The threads take turns, as PyTorch's main and backward threads do.
  void SwitchToThread(uint32_t thread) { thread_ = thread; }
  void SetLaunchCost(int64_t call_ns) { launch_ns_ = call_ns; }
  void Compute(int64_t duration_ns) { now_ns_ += duration_ns; }

  template <typename Body>
  void InRange(std::string_view name, Body body, v1::SliceKind kind = v1::SLICE_KIND_RANGE) {
    const int64_t start_ns = now_ns_;
    const uint32_t track = TrackOf(
        kind == v1::SLICE_KIND_RANGE ? v1::TRACK_KIND_NVTX : v1::TRACK_KIND_OPERATOR, thread_);
    body();
    report_.Add(track, report_.Label(kind, name), start_ns, now_ns_);
  }

  void Launch(std::string_view kernel, int64_t duration_ns, uint32_t stream = 0) {
    const size_t launched = ends_ns_.size();
    const int64_t room_ns = launched < kQueueDepth ? 0 : ends_ns_[launched - kQueueDepth];
    Call(api_.launch, std::max(now_ns_ + launch_ns_, room_ns));
    Work(report_.Kernel(kernel), kernel.starts_with("nccl") ? 3 : 0, stream, now_ns_, duration_ns);
  }

  // A pageable copy holds the host until it ends.
  void Copy(v1::CopyDirection direction, v1::MemoryKind host, int64_t bytes, uint32_t stream = 0) {
    const bool up = direction == v1::COPY_DIRECTION_HOST_TO_DEVICE;
    const v1::MemoryKind told = api_.tells_host_memory ? host : v1::MEMORY_KIND_UNSPECIFIED;
    v1::Label label;
    label.set_kind(v1::SLICE_KIND_COPY);
    label.set_name(report_.writer().InternString(up ? "upload" : "download"));
    label.mutable_transfer()->set_direction(direction);
    label.mutable_transfer()->set_source(up ? told : v1::MEMORY_KIND_DEVICE);
    label.mutable_transfer()->set_destination(up ? v1::MEMORY_KIND_DEVICE : told);
    const bool pageable = host == v1::MEMORY_KIND_PAGEABLE;
    const int64_t start_ns = now_ns_;
    ++link_;
    now_ns_ += kCallNs;
    Work(report_.writer().InternLabel(label), up ? 1 : 2, stream, now_ns_,
         kMicrosecond + bytes / (pageable ? kPageableBytesPerNs : kPinnedBytesPerNs), bytes);
    if (pageable) now_ns_ = ends_ns_.back() + kLatencyNs;
    AddCall(api_.copy, start_ns);
  }

  void Synchronize() { Call(api_.synchronize, AfterGpu()); }
  void Allocate(int64_t duration_ns) { Call(api_.allocate, now_ns_ + duration_ns); }
  void Free(int64_t duration_ns) { Call(api_.free, AfterGpu() + duration_ns); }

  // `stream` waits for what `other` has been given so far.
  void WaitForStream(uint32_t stream, uint32_t other) {
    Call("cudaEventRecord", now_ns_ + kMicrosecond);
    AddSync(v1::SLICE_KIND_EVENT_RECORD, other);
    Call("cudaStreamWaitEvent", now_ns_ + kMicrosecond);
    AddSync(v1::SLICE_KIND_STREAM_WAIT, stream);
    stream_free_ns_[stream] = std::max(stream_free_ns_[stream], stream_free_ns_[other]);
  }

  // Of the last call.
  uint64_t link() const { return link_; }
  int64_t gpu_done_ns() const { return gpu_done_ns_; }
  TestReport& report() { return report_; }
  server::Trace Finish() { return report_.FinishAndLoad(std::max(now_ns_, gpu_done_ns_)); }

 private:
  int64_t AfterGpu() const { return std::max(now_ns_ + kCallNs, gpu_done_ns_ + kLatencyNs); }

  uint32_t TrackOf(v1::TrackKind kind, uint32_t number) {
    const auto [entry, added] = tracks_.try_emplace({kind, number});
    if (!added) return entry->second;
    v1::Track track;
    track.set_id(entry->second = report_.writer().NewTrackId());
    track.set_kind(kind);
    if (kind == v1::TRACK_KIND_STREAM) {
      track.set_gpu(0);
      track.set_stream(number);
    } else {
      track.set_thread(number);
    }
    report_.writer().Put(track);
    return track.id();
  }

  void AddCall(std::string_view name, int64_t start_ns) {
    report_.writer().Add({.start_ns = start_ns,
                          .duration_ns = now_ns_ - start_ns,
                          .link = link_,
                          .track = TrackOf(v1::TRACK_KIND_API, thread_),
                          .label = report_.Label(v1::SLICE_KIND_API, name)});
  }

  void Call(std::string_view name, int64_t end_ns) {
    ++link_;
    AddCall(name, std::exchange(now_ns_, end_ns));
  }

  void AddSync(v1::SliceKind kind, uint32_t stream) {
    report_.writer().Add({.start_ns = now_ns_ - 1,
                          .link = link_,
                          .value = stream,
                          .object = 1,
                          .track = TrackOf(v1::TRACK_KIND_SYNC, thread_),
                          .label = report_.Label(kind, "sync")});
  }

  void Work(uint32_t label, int engine, uint32_t stream, int64_t issued_ns, int64_t duration_ns,
            uint64_t bytes = 0) {
    const int64_t start_ns =
        std::max(issued_ns + kLatencyNs,
                 std::max(stream_free_ns_[stream], engine_free_ns_[engine]) + kQueueGapNs);
    const int64_t end_ns = stream_free_ns_[stream] = engine_free_ns_[engine] =
        start_ns + duration_ns;
    ends_ns_.push_back(end_ns);
    gpu_done_ns_ = std::max(gpu_done_ns_, end_ns);
    report_.writer().Add({.start_ns = start_ns,
                          .duration_ns = duration_ns,
                          .link = link_,
                          .value = bytes,
                          .track = TrackOf(v1::TRACK_KIND_STREAM, stream),
                          .label = label});
  }

  SimulatedApi api_;
  TestReport report_;
  std::map<std::pair<v1::TrackKind, uint32_t>, uint32_t> tracks_;
  std::map<uint32_t, int64_t> stream_free_ns_;
  std::map<int, int64_t> engine_free_ns_;
  std::vector<int64_t> ends_ns_;
  int64_t now_ns_ = kMillisecond;
  int64_t launch_ns_ = kCallNs;
  int64_t gpu_done_ns_ = 0;
  uint64_t link_ = 0;
  uint32_t thread_ = 1;
};

}  // namespace warpline
