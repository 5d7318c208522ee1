// The HookFinders of the layer's parts.
#pragma once

#include "agent/collector/vulkan/functions.h"

namespace warpline::collector::vulkan {

PFN_vkVoidFunction FindCommandHook(const char* name);
PFN_vkVoidFunction FindCommandBufferHook(const char* name);
PFN_vkVoidFunction FindNameHook(const char* name);
PFN_vkVoidFunction FindRenderPassHook(const char* name);
PFN_vkVoidFunction FindSubmitHook(const char* name);
PFN_vkVoidFunction FindWaitHook(const char* name);
PFN_vkVoidFunction FindWorkHook(const char* name);

}  // namespace warpline::collector::vulkan
