// What the agent asks of the Vulkan layer.
#pragma once

#include <array>
#include <cstdint>

namespace warpline::wire {

enum class FrameEnd : uint8_t {
  // The layer reports all three of the others, and the agent keeps the first that a process has.
  kAny,
  kPresent,
  kLabel,
  kSubmission,
};

struct VulkanOptions {
  bool time_draws;
  FrameEnd frame_end;
  // Ends with a zero; empty means "frame". It matches in either case, and with a number after it.
  std::array<char, 128> frame_label;
};

}  // namespace warpline::wire
