// Finds the Recording of each of the program's command buffers.
#pragma once

#include "agent/collector/vulkan/recording.h"

namespace warpline::collector::vulkan {

// Quick when a thread asks for the same one again, as it does for every draw.
Recording& RecordingOf(VkCommandBuffer handle);

void NameCommandBuffer(uint64_t handle, const char* name);
// Those that the program leaves to the device's destruction.
void ForgetCommandPools(Device* device);

}  // namespace warpline::collector::vulkan
