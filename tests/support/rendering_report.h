// A report of a Vulkan program, with every kind of event that the layer records.
#pragma once

#include <string>
#include <string_view>

#include "common/report/draws.h"
#include "tests/support/test_report.h"

namespace warpline {

// Each frame lasts 10 ms, lies in a range "update" or "draw" by turns, and submits a command
// buffer "main". That holds the label "scene" around the passes "shadows" (1 ms, 3 draws) and
// "lighting" (1 draw), then a dispatch "blur" (0.5 ms), a copy of a buffer and a clear of an image
// (0.1 ms each). The first frame compiles the pipeline "water".
class RenderingReport : public TestReport {
 public:
  static constexpr int64_t kMs = 1'000'000;
  static constexpr uint64_t kWater = 0xf000'0000'0000'0001;
  static constexpr uint64_t kBlur = 2;
  // The last present's: VK_ERROR_OUT_OF_DATE_KHR.
  static constexpr int32_t kLastResult = -1000001004;

  struct Options {
    int frames = 4;
    int64_t lighting_ns = 2 * kMs;
    // At most its default.
    int64_t blur_ns = kMs / 2;
    std::string lighting_name = "lighting";
    // Tells one recording from another.
    int32_t pid = 70;
  };

  explicit RenderingReport(const Options& options) : TestReport(OriginOf(options)) {
    AddPlaces(options.pid);
    AddPipelines();
    for (int frame = 0; frame < options.frames; ++frame) AddFrame(frame, options);
  }

  uint32_t track_count() const { return ranges_ + 1; }
  uint32_t frame_track() const { return frames_; }

 private:
  static v1::Origin OriginOf(const Options& options) {
    v1::Origin origin;
    origin.set_host("desk");
    origin.set_start_unix_ns(1'800'000'000'000 * kMs + options.pid);
    return origin;
  }

  uint32_t AddTrack(v1::TrackKind kind, uint32_t thread, const char* name = "") {
    v1::Track track;
    track.set_id(writer().NewTrackId());
    track.set_kind(kind);
    track.set_thread(thread);
    track.set_name(name);
    if (kind == v1::TRACK_KIND_STREAM || server::DescribesQueue(kind)) {
      track.set_gpu(0);
      track.set_stream(1);
    }
    writer().Put(track);
    return track.id();
  }

  void AddPlaces(int32_t pid) {
    v1::Process process;
    process.set_id(writer().NewProcessId());
    process.set_pid(pid);
    process.set_name("game");
    writer().Put(process);
    v1::Gpu gpu;
    gpu.set_id(writer().NewGpuId());
    gpu.set_name("llvmpipe");
    writer().Put(gpu);
    draws_ = AddTrack(v1::TRACK_KIND_DRAWS, 0);
    // Read as a GPU's number, its name would mislead an importer.
    work_ = AddTrack(v1::TRACK_KIND_STREAM, 0, "device 3");
    labels_ = AddTrack(v1::TRACK_KIND_GPU_LABELS, 0);
    buffers_ = AddTrack(v1::TRACK_KIND_COMMAND_BUFFERS, 0);
    frames_ = AddTrack(v1::TRACK_KIND_FRAMES, 0, "Label tick");
    compilations_ = AddTrack(v1::TRACK_KIND_COMPILATION, pid);
    calls_ = AddTrack(v1::TRACK_KIND_API, pid);
    ranges_ = AddTrack(v1::TRACK_KIND_NVTX, pid);
  }

  void AddPipelines() {
    v1::Pipeline pipeline;
    pipeline.set_key(kBlur);
    pipeline.set_name("blur");
    pipeline.set_kind(v1::PIPELINE_KIND_COMPUTE);
    writer().Put(pipeline);
    pipeline.set_key(kWater);
    pipeline.set_name("water");
    pipeline.set_kind(v1::PIPELINE_KIND_GRAPHICS);
    v1::Setting* setting = pipeline.add_state();
    setting->set_group("Depth");
    setting->set_name("Test");
    setting->set_value("less");
    v1::Shader* shader = pipeline.add_shaders();
    shader->set_stage("vertex");
    shader->set_entry_point("main");
    shader->set_hash("ab");
    v1::Executable* executable = pipeline.add_executables();
    executable->set_name("VS");
    v1::ShaderStatistic* registers = executable->add_statistics();
    registers->set_name("Registers");
    registers->set_value(24);
    writer().Put(pipeline);
    v1::ShaderCode code;
    code.set_hash("ab");
    code.set_spirv("\x03\x02\x23\x07\xff");
    writer().Add(code);
  }

  uint32_t GraphicsLabel(v1::SliceKind kind, std::string_view name, uint64_t pipeline = 0,
                         const std::string& pass = "") {
    v1::Label label;
    label.set_kind(kind);
    label.set_name(writer().InternString(name));
    label.mutable_graphics()->set_pipeline(pipeline);
    label.mutable_graphics()->set_pass(pass);
    if (kind == v1::SLICE_KIND_RENDER_PASS) {
      label.mutable_graphics()->set_width(640);
      label.mutable_graphics()->set_height(480);
    }
    return writer().InternLabel(label);
  }

  // Under the latest link.
  void Put(uint32_t track, uint32_t label, int64_t start_ns, int64_t ns, uint64_t value = 0,
           uint64_t object = 0) {
    writer().Add({.start_ns = start_ns,
                  .duration_ns = ns,
                  .link = link_,
                  .value = value,
                  .object = object,
                  .track = track,
                  .label = label});
  }

  void Call(const char* name, int64_t start_ns, int32_t result = 0) {
    ++link_;
    Put(calls_, Label(v1::SLICE_KIND_API, name), start_ns, kMs / 10, static_cast<uint32_t>(result));
  }

  void Pass(const std::string& name, int64_t start_ns, int64_t ns, const Draws& draws) {
    Put(work_, GraphicsLabel(v1::SLICE_KIND_RENDER_PASS, name), start_ns, ns, draws.count);
    Slice packed;
    PackDraws(draws, &packed);
    Put(draws_, GraphicsLabel(v1::SLICE_KIND_DRAWS, "water", kWater, name), start_ns + 1, ns - 2,
        packed.value, packed.object);
  }

  void AddFrame(int frame, const Options& options) {
    const int64_t start_ns = 10 * kMs * frame;
    Add(frames_, Label(v1::SLICE_KIND_FRAME, "Frame"), start_ns, start_ns + 10 * kMs);
    Add(ranges_, Label(v1::SLICE_KIND_RANGE, frame % 2 == 0 ? "update" : "draw"), start_ns,
        start_ns + 2 * kMs);
    if (frame == 0) {
      Call("vkCreateGraphicsPipelines", 0);
      Put(compilations_, GraphicsLabel(v1::SLICE_KIND_COMPILATION, "", kWater), 0, kMs / 10, 1);
    }
    Call("vkQueueSubmit", start_ns + kMs);
    const int64_t gpu_ns = start_ns + 2 * kMs;
    const int64_t scene_ns = kMs + options.lighting_ns;
    Put(buffers_, Label(v1::SLICE_KIND_COMMAND_BUFFER, "main"), gpu_ns - 2, scene_ns + kMs);
    Put(labels_, Label(v1::SLICE_KIND_GPU_LABEL, "scene"), gpu_ns - 1, scene_ns + 1);
    Pass("shadows", gpu_ns, kMs, {.count = 3, .statistics = {{9, 3'000'000'000, 500}}});
    Pass(options.lighting_name, gpu_ns + kMs, options.lighting_ns, {.count = 1});
    const int64_t after_ns = gpu_ns + scene_ns;
    Put(work_, GraphicsLabel(v1::SLICE_KIND_KERNEL, "blur", kBlur, "post"), after_ns,
        options.blur_ns, 64);
    Put(work_, GraphicsLabel(v1::SLICE_KIND_COPY, "[Vulkan copy buffer]"), after_ns + kMs / 2,
        kMs / 10, 256);
    Put(work_, GraphicsLabel(v1::SLICE_KIND_MEMSET, "[Vulkan clear image]"),
        after_ns + 6 * kMs / 10, kMs / 10);
    Call("vkQueuePresentKHR", start_ns + 9 * kMs, frame + 1 == options.frames ? kLastResult : 0);
  }

  uint32_t draws_ = 0;
  uint32_t work_ = 0;
  uint32_t labels_ = 0;
  uint32_t buffers_ = 0;
  uint32_t frames_ = 0;
  uint32_t compilations_ = 0;
  uint32_t calls_ = 0;
  uint32_t ranges_ = 0;
  uint64_t link_ = 0;
};

}  // namespace warpline
