// Writes what the Vulkan layer would record of a program with one thread and one queue.
#pragma once

#include <algorithm>
#include <deque>
#include <string>
#include <string_view>

#include "common/clock.h"
#include "common/report/draws.h"
#include "common/report/writer.h"

namespace warpline {

class SimulatedRenderer {
 public:
  static constexpr int64_t kCallNs = 10 * kMicrosecond;
  static constexpr uint32_t kPid = 77;

  // `series` is the name of its frames' track.
  explicit SimulatedRenderer(ReportWriter* writer, const std::string& series = "")
      : writer_(writer), process_(writer->NewProcessId()), gpu_(writer->NewGpuId()) {
    v1::Process process;
    process.set_id(process_);
    process.set_pid(kPid);
    process.set_name("game");
    writer->Put(process);
    v1::Gpu gpu;
    gpu.set_id(gpu_);
    gpu.set_uuid("GPU-simulated");
    writer->Put(gpu);
    calls_ = NewTrack(v1::TRACK_KIND_API);
    ranges_ = NewTrack(v1::TRACK_KIND_NVTX);
    os_calls_ = NewTrack(v1::TRACK_KIND_OS_CALL);
    compilations_ = NewTrack(v1::TRACK_KIND_COMPILATION);
    frames_ = NewTrack(v1::TRACK_KIND_FRAMES, false, series);
    queue_ = NewTrack(v1::TRACK_KIND_STREAM, true);
    draws_ = NewTrack(v1::TRACK_KIND_DRAWS, true);
    labels_ = NewTrack(v1::TRACK_KIND_GPU_LABELS, true);
  }

  static uint64_t KeyOf(std::string_view pipeline) {
    return std::hash<std::string_view>()(pipeline) | 1;
  }
  int64_t now_ns() const { return now_ns_; }

  // ---- The host
  void Compute(int64_t ns) { now_ns_ += ns; }
  void Range(std::string_view name, int64_t ns) { Spend(ranges_, v1::SLICE_KIND_RANGE, name, ns); }
  void OsCall(std::string_view name, int64_t ns) {
    Spend(os_calls_, v1::SLICE_KIND_OS_CALL, name, ns);
  }
  void Call(std::string_view name, int64_t ns = kCallNs) {
    Spend(calls_, v1::SLICE_KIND_API, name, ns, ++link_);
  }
  void Wait(std::string_view name, int64_t until_ns) {
    const int64_t ns = std::max<int64_t>(0, until_ns - now_ns_) + kCallNs;
    Call(name, ns);
    waited_ns_ += ns;
  }
  void WaitIdle() { Wait("vkQueueWaitIdle", free_ns_); }
  // Until at most this many earlier frames are unfinished.
  void WaitForFence(size_t in_flight) {
    for (; ends_ns_.size() > in_flight; ends_ns_.pop_front()) Wait("vkWaitForFences", ends_ns_[0]);
  }
  void Compile(std::string_view pipeline, int64_t ns) {
    writer_->Add({now_ns_, ns, link_ + 1, 1, 0, compilations_,
                  GraphicsLabel(v1::SLICE_KIND_COMPILATION, pipeline, pipeline)});
    Call("vkCreateGraphicsPipelines", ns);
  }
  // The work that follows is this call's.
  void Submit() {
    Call("vkQueueSubmit");
    free_ns_ = std::max(free_ns_, now_ns_);
  }
  void Present(int64_t until_ns = 0) {
    Wait("vkQueuePresentKHR", until_ns);
    EndFrame();
  }
  void EndFrame() {
    const int64_t ns = now_ns_ - frame_start_ns_;
    writer_->Add({frame_start_ns_, ns, 0, static_cast<uint64_t>(gpu_busy_ns_ + 1),
                  static_cast<uint64_t>(ns - waited_ns_ + 1), frames_,
                  writer_->InternLabel(NewLabel(v1::SLICE_KIND_FRAME, "Frame"))});
    ends_ns_.push_back(free_ns_);
    frame_start_ns_ = now_ns_;
    gpu_busy_ns_ = waited_ns_ = 0;
  }

  // ---- The GPU
  // Two draws of a triangle, with 100 fragments each.
  void RenderPass(std::string_view name, std::string_view pipeline, int64_t ns) {
    Slice draws = {free_ns_,
                   ns,
                   link_,
                   0,
                   0,
                   draws_,
                   GraphicsLabel(v1::SLICE_KIND_DRAWS, pipeline, pipeline, name)};
    PackDraws({2, Draws::Statistics{6, 2, 200}}, &draws);
    writer_->Add(draws);
    Run(GraphicsLabel(v1::SLICE_KIND_RENDER_PASS, name), ns, 2);
  }
  // Of 64 invocations.
  void Dispatch(std::string_view pipeline, std::string_view label, int64_t ns) {
    Run(GraphicsLabel(v1::SLICE_KIND_KERNEL, pipeline, pipeline, label), ns, 64);
  }
  void Copy(int64_t ns) { Run(GraphicsLabel(v1::SLICE_KIND_COPY, "[Vulkan copy buffer]"), ns, 0); }
  template <typename Body>
  void Label(std::string_view path, Body body) {
    const int64_t start_ns = free_ns_;
    body();
    writer_->Add({start_ns, free_ns_ - start_ns, link_, 0, 0, labels_,
                  GraphicsLabel(v1::SLICE_KIND_GPU_LABEL, path)});
  }

 private:
  uint32_t NewTrack(v1::TrackKind kind, bool on_gpu = false, const std::string& name = "") {
    v1::Track track;
    track.set_id(writer_->NewTrackId());
    track.set_kind(kind);
    track.set_process(process_);
    track.set_name(name);
    on_gpu ? track.set_gpu(gpu_) : track.set_thread(kPid);
    writer_->Put(track);
    return track.id();
  }

  v1::Label NewLabel(v1::SliceKind kind, std::string_view name) {
    v1::Label label;
    label.set_kind(kind);
    label.set_name(writer_->InternString(name));
    return label;
  }

  uint32_t GraphicsLabel(v1::SliceKind kind, std::string_view name, std::string_view pipeline = "",
                         std::string_view pass = "") {
    v1::Label label = NewLabel(kind, name);
    label.mutable_graphics()->set_pipeline(pipeline.empty() ? 0 : KeyOf(pipeline));
    label.mutable_graphics()->set_pass(std::string(pass));
    return writer_->InternLabel(label);
  }

  void Spend(uint32_t track, v1::SliceKind kind, std::string_view name, int64_t ns,
             uint64_t link = 0) {
    writer_->Add({now_ns_, ns, link, 0, 0, track, writer_->InternLabel(NewLabel(kind, name))});
    now_ns_ += ns;
  }

  void Run(uint32_t label, int64_t ns, uint64_t value) {
    writer_->Add({free_ns_, ns, link_, value, 0, queue_, label});
    free_ns_ += ns;
    gpu_busy_ns_ += ns;
  }

  ReportWriter* writer_;
  uint32_t process_;
  uint32_t gpu_;
  uint32_t calls_ = 0;
  uint32_t ranges_ = 0;
  uint32_t os_calls_ = 0;
  uint32_t compilations_ = 0;
  uint32_t frames_ = 0;
  uint32_t queue_ = 0;
  uint32_t draws_ = 0;
  uint32_t labels_ = 0;

  uint64_t link_ = 0;
  int64_t now_ns_ = 0;
  // When the queue can start more work.
  int64_t free_ns_ = 0;
  // When the work of each frame in flight ends.
  std::deque<int64_t> ends_ns_;
  int64_t frame_start_ns_ = 0;
  int64_t gpu_busy_ns_ = 0;
  int64_t waited_ns_ = 0;
};

}  // namespace warpline
