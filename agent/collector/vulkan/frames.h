// Where frames begin and end on the host.
#pragma once

#include <string_view>

#include "agent/collector/layers/options.h"
#include "agent/collector/vulkan/functions.h"

namespace warpline::collector::vulkan {

bool IsFrameLabel(std::string_view label);

// The calling thread waited for the GPU or the display, which is not the CPU's work on a frame.
void AddWait(int64_t duration_ns);

// For frames that a label or a submission ends. Only the first needs its start to be given.
void StartFrames(wire::FrameEnd ended_by, int64_t time_ns);
void EndFrame(wire::FrameEnd ended_by, int64_t time_ns);

// A window's frames go on through all the swap chains that are made for it.
void AddSwapChain(VkSurfaceKHR surface, VkSwapchainKHR swap_chain);
void ForgetSwapChain(VkSwapchainKHR swap_chain);
void ForgetWindow(VkSurfaceKHR surface);
void StartFrames(VkSwapchainKHR swap_chain, int64_t time_ns);
void EndFrame(VkSwapchainKHR swap_chain, int64_t time_ns);

}  // namespace warpline::collector::vulkan
