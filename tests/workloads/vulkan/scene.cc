// A small renderer with two frames in flight, and the ways in which one goes wrong.
#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <vector>

#include "tests/workloads/vulkan/cases.h"
#include "tests/workloads/vulkan/commands.h"

namespace vulkan_cases {
namespace {

class Scene {
 public:
  Scene(const Options& options, Twist twist, Setup setup)
      : options_(options), twist_(twist), gpu_(setup) {
    for (int i = 0; i < 2; ++i) {
      slots_.push_back({Commands(gpu_), gpu_.MakeFence(), pipelines_.MakeData(),
                        MakeTarget(gpu_, pass_), MakeTarget(gpu_, pass_, {128, 128}),
                        MakeTarget(gpu_, pass_, {128, 128}), MakeTarget(gpu_, pass_, {128, 128})});
      gpu_.Name(VK_OBJECT_TYPE_COMMAND_BUFFER, slots_.back().commands.handle, "scene commands");
    }
    if (twist == Twist::kEarlyPipeline) CompileWater();
  }

  void DrawFrame(uint32_t frame) {
    Slot& slot = slots_[frame % 2];
    Collect(slot);
    std::this_thread::sleep_for(std::chrono::milliseconds(options_.sleep_ms));
    if (twist_ == Twist::kLatePipeline && frame == options_.frames / 2) CompileWater();
    nvtxRangePushA("record");
    Record(slot, frame);
    nvtxRangePop();
    Submit(gpu_.queues.front(), {{&slot.commands}, slot.fence});
    slot.pending = true;
    if (twist_ == Twist::kWaitIdle) Check(vkQueueWaitIdle(gpu_.queues.front().handle));
    Tally(kFrames);
  }

  void Finish() {
    for (Slot& slot : slots_) Collect(slot);
  }

 private:
  // What one frame in flight uses.
  struct Slot {
    Commands commands;
    VkFence fence;
    Data particles;
    Target shadow, geometry, heavy, post;
    bool pending = false;
  };

  void CompileWater() {
    water_ = pipelines_.Graphics({.name = "water", .pass = pass_, .slow_to_compile = true});
  }

  void Collect(Slot& slot) {
    if (!slot.pending) return;
    gpu_.Wait(slot.fence);
    slot.pending = false;
    AddToChecksum(slot.particles);
    for (const Target* target : {&slot.shadow, &slot.geometry, &slot.heavy, &slot.post}) {
      AddToChecksum(target->pixels);
    }
  }

  void Record(Slot& slot, uint32_t frame) {
    Commands& commands = slot.commands;
    const auto pass = [&](const char* name, const Target& target, const auto& draw) {
      commands.BeginLabel(name);
      commands.BeginPass(target);
      draw();
      commands.EndPass();
      commands.EndLabel();
    };
    const bool spike = twist_ == Twist::kGpuSpike && frame == options_.frames / 2;
    commands.Begin();
    commands.BeginLabel("frame");
    commands.BeginLabel("simulate");
    commands.Dispatch(particles_, slot.particles, {.seed = frame});
    commands.EndLabel();
    pass("shadow", slot.shadow, [&] { commands.Draw(casters_, 4, {.seed = frame}); });
    pass("geometry", slot.geometry, [&] {
      commands.Draw(terrain_, 8, {{0, 0.5, 1, 0.5}, frame});
      commands.BeginLabel("sky");
      commands.Draw(sky_, 1, {{0, 0, 1, 0.5}, frame});
      commands.EndLabel();
      if (water_.handle != nullptr && frame >= options_.frames / 2) {
        commands.Draw(water_, 1, {{0, 0.75, 1, 0.25}, frame});
      }
    });
    pass("heavy", slot.heavy, [&] {
      commands.Draw(fog_, 1, {.seed = frame, .rounds = options_.heavy});
      // lavapipe ends a shader's loop after 65,535 rounds, so a spike is made of more draws.
      for (int i = 0; spike && i < 100; ++i) commands.Draw(fog_, 1, {.rounds = options_.heavy});
    });
    pass("post", slot.post, [&] { commands.Draw(tonemap_, 1, {.seed = frame}); });
    for (const Target* target : {&slot.shadow, &slot.geometry, &slot.heavy, &slot.post}) {
      commands.Read(*target);
    }
    commands.EndLabel();
    commands.End();
  }

  const Options options_;
  const Twist twist_;
  Gpu gpu_;
  Pipelines pipelines_{gpu_};
  VkRenderPass pass_ = MakeRenderPass(gpu_);
  const Pipeline particles_ = pipelines_.Compute("particles");
  const Pipeline casters_ = pipelines_.Graphics({.name = "casters", .pass = pass_});
  const Pipeline terrain_ = pipelines_.Graphics({.name = "terrain", .pass = pass_, .strips = 4});
  const Pipeline sky_ = pipelines_.Graphics({.name = "sky", .pass = pass_});
  const Pipeline fog_ = pipelines_.Graphics({.name = "fog", .pass = pass_});
  const Pipeline tonemap_ = pipelines_.Graphics({.name = "tonemap", .pass = pass_});
  Pipeline water_;
  std::vector<Slot> slots_;
};

}  // namespace

void RunScene(const Options& options, Twist twist, Setup setup) {
  Scene scene(options, twist, setup);
  for (uint32_t frame = 0; frame < options.frames; ++frame) scene.DrawFrame(frame);
  scene.Finish();
  if (twist != Twist::kNoCleanup && twist != Twist::kKilled) return;
  PrintTally();
  if (twist == Twist::kNoCleanup) std::exit(0);
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  for (uint32_t frame = 0; frame < options.frames || std::chrono::steady_clock::now() < end;) {
    scene.DrawFrame(frame++);
  }
  std::raise(SIGKILL);
}

}  // namespace vulkan_cases
