// Simulated Vulkan programs, for the tests of frames and of their diagnosis.
#pragma once

#include <functional>

#include "tests/support/simulated_renderer.h"
#include "tests/support/test_report.h"

namespace warpline::server {

using FrameBody = std::function<void(SimulatedRenderer& game, int frame)>;

inline Trace RenderFrames(int count, const FrameBody& body, const std::string& series = "") {
  TestReport report;
  SimulatedRenderer game(&report.writer(), series);
  for (int frame = 0; frame < count; ++frame) body(game, frame);
  return report.FinishAndLoad(game.now_ns());
}

// 100 frames, two in flight, with 1 ms on the CPU and 5 on the GPU. `before` and `after` add to the
// host's work before the submission of frame `odd`, and to that submission.
inline Trace RenderWithOddFrame(const std::function<void(SimulatedRenderer&)>& before,
                                const std::function<void(SimulatedRenderer&)>& after = {},
                                const std::string& series = "", int odd = 50) {
  const auto body = [&](SimulatedRenderer& game, int frame) {
    game.WaitForFence(1);
    game.Compute(kMillisecond);
    if (frame == odd && before) before(game);
    game.Submit();
    game.RenderPass("shadows", "depth", kMillisecond);
    game.RenderPass("colour", "lit", 4 * kMillisecond);
    if (frame == odd && after) after(game);
    series.empty() ? game.Present() : game.EndFrame();
  };
  return RenderFrames(100, body, series);
}

}  // namespace warpline::server
