// A frame shaped like a game's, for measuring what the layer costs.
#include <algorithm>
#include <chrono>
#include <iterator>
#include <string>
#include <vector>

#include "tests/workloads/vulkan/cases.h"
#include "tests/workloads/vulkan/commands.h"

namespace vulkan_cases {
namespace {

struct GamePass {
  const char* name;
  // Its size is the screen's divided by this.
  uint32_t divisor;
  // It binds this many of the frame's 100 pipelines, and has as many hundredths of its draws.
  uint32_t materials;
  // These follow it.
  uint32_t dispatches;
  bool ends_submission = false;
};

constexpr GamePass kGamePasses[] = {{"near shadows", 1, 10, 0}, {"far shadows", 2, 10, 2, true},
                                    {"depth", 1, 15, 4},        {"surfaces", 1, 40, 2},
                                    {"decals", 1, 5, 4},        {"lights", 1, 4, 2, true},
                                    {"glass", 1, 10, 2},        {"bloom", 2, 1, 4},
                                    {"tonemap", 1, 1, 0},       {"interface", 1, 4, 0, true}};

class Game {
 public:
  explicit Game(const Options& options) : options_(options) {
    VkRenderPass pass = MakeRenderPass(gpu_);
    for (const GamePass& each : kGamePasses) {
      const uint32_t height = options.height / each.divisor;
      targets_.push_back(MakeTarget(gpu_, pass, {height * 16 / 9, height}));
    }
    for (uint32_t i = 0; i < 40; ++i) {
      const std::string name = "material " + std::to_string(i);
      materials_.push_back(
          pipelines_.Graphics({.name = name.c_str(), .pass = pass, .variant = i, .strips = 16}));
    }
    for (int i = 0; i < 2; ++i) {
      slots_.push_back({{Commands(gpu_), Commands(gpu_), Commands(gpu_)}, gpu_.MakeFence()});
    }
  }

  void DrawFrame(uint32_t frame) {
    Slot& slot = slots_[frame % 2];
    if (frame >= 2) gpu_.Wait(slot.fence);
    const VkDebugUtilsLabelEXT label = LabelInfo("frame");
    gpu_.begin_queue_label(queue_.handle, &label);
    Commands* commands = slot.commands.data();
    commands->Begin();
    if (frame == 0) commands->Fill(data_, 0);
    for (size_t i = 0; i < std::size(kGamePasses); ++i) {
      RecordPass(*commands, kGamePasses[i], targets_[i]);
      if (!kGamePasses[i].ends_submission) continue;
      const bool last = commands == &slot.commands.back();
      if (last && frame + 1 == options_.frames) {
        commands->Read(targets_.back());
        commands->Copy(data_, result_);
      }
      commands->End();
      Submit(queue_, {{commands}, last ? slot.fence : nullptr});
      if (!last) (++commands)->Begin();
    }
    gpu_.end_queue_label(queue_.handle);
    Tally(kLabels);
    Tally(kFrames);
  }

  void Finish() {
    Check(vkQueueWaitIdle(queue_.handle));
    AddToChecksum(targets_.back().pixels);
    AddToChecksum(result_);
  }

 private:
  struct Slot {
    std::vector<Commands> commands;
    VkFence fence;
  };

  void RecordPass(Commands& commands, const GamePass& pass, const Target& target) {
    const uint32_t draws = std::max(options_.draws / 100, 1U);
    const float height = 1 / static_cast<float>(pass.materials);
    commands.BeginLabel(pass.name);
    commands.BeginPass(target);
    for (uint32_t i = 0; i < pass.materials; ++i) {
      // It stands for culling and animation, and takes the same work with and without a layer.
      for (uint32_t round = 0; round < options_.think * draws; ++round) {
        seed_ = (seed_ ^ seed_ >> 15) * 0x2c1b3c6d + 1;
      }
      commands.Draw(materials_[i], draws,
                    {{0, static_cast<float>(i) * height, 1, height}, seed_, options_.shading});
    }
    commands.EndPass();
    for (uint32_t i = 0; i < pass.dispatches; ++i) {
      commands.Dispatch(filter_, data_, {.seed = i, .rounds = options_.compute});
    }
    commands.EndLabel();
  }

  const Options options_;
  Gpu gpu_;
  Queue& queue_ = gpu_.queues.front();
  Pipelines pipelines_{gpu_};
  const Pipeline filter_ = pipelines_.Compute("filter");
  const uint32_t words_ = options_.height * 1024;
  const Data data_ = pipelines_.MakeData(words_, /*on_host=*/false);
  const Buffer result_ = gpu_.MakeBuffer(words_);
  std::vector<Target> targets_;
  std::vector<Pipeline> materials_;
  std::vector<Slot> slots_;
  uint32_t seed_ = 0;
};

}  // namespace

void RunGame(const Options& options) {
  Require(options.frames > 0 && options.height >= 2, "the game needs a frame and a screen");
  Game game(options);
  std::vector<std::chrono::nanoseconds> times;
  for (uint32_t frame = 0; frame < options.frames; ++frame) {
    const auto start = std::chrono::steady_clock::now();
    game.DrawFrame(frame);
    // The first quarter warms the caches and raises the clocks.
    if (frame >= options.frames / 4) times.push_back(std::chrono::steady_clock::now() - start);
  }
  game.Finish();
  std::chrono::nanoseconds sum = {};
  for (const auto time : times) sum += time;
  std::sort(times.begin(), times.end());
  Note("median_frame_ns", std::to_string(times[times.size() / 2].count()));
  Note("mean_frame_ns", std::to_string(sum.count() / times.size()));
}

}  // namespace vulkan_cases
