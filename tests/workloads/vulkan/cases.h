// The cases. main.cc says what each does.
#pragma once

#include <cstdint>

#include "tests/workloads/vulkan/gpu.h"

namespace vulkan_cases {

struct Options {
  uint32_t frames = 10;
  // The scene sleeps this long in each frame.
  uint32_t sleep_ms = 0;
  // Rounds of arithmetic: for a pixel of the scene's heavy pass, and for each of the game's pixels,
  // compute invocations and, on the CPU, draws.
  uint32_t heavy = 400;
  uint32_t shading = 0;
  uint32_t compute = 0;
  uint32_t think = 0;
  // The game's.
  uint32_t height = 1080;
  uint32_t draws = 2000;
};

enum class Twist {
  kNone,
  kLatePipeline,
  kEarlyPipeline,
  kGpuSpike,
  kWaitIdle,
  kNoCleanup,
  kKilled,
};

void RunScene(const Options& options, Twist twist, Setup setup = Setup::kUsual);
void RunCompute(const Options& options);
void RunReuse(const Options& options);
void RunSecondary(const Options& options);
void RunQueues(const Options& options);
void RunTimeline(const Options& options);
// Khronos's validation layer 1.3.239 wrongly objects to `relay`.
void RunDynamic(const Options& options, bool relay);
// These two need tests/fakes/vulkan_newer.cc.
void RunNewerCommands(const Options& options);
void RunSharedQueue(const Options& options);
void RunOwnQueries(const Options& options);
void RunLabels(const Options& options);
void RunPastLimits(const Options& options);
void RunInvalid(const Options& options);
void RunAfterEnd(const Options& options);
void RunGame(const Options& options);

}  // namespace vulkan_cases
