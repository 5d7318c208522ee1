#include "agent/collector/call_filter.h"

#include <algorithm>
#include <array>

namespace warpline::collector {
namespace {

// What follows "cuda" or "cu".
constexpr auto kPrefixesThatMatter = std::to_array<std::string_view>({
    // Launches
    "Launch",
    "GraphLaunch",
    "GraphUpload",
    "GraphInstantiate",
    "GraphExecUpdate",
    // Copies
    "Memcpy",
    "Memset",
    "MemPrefetch",
    // Waits
    "DeviceSynchronize",
    "CtxSynchronize",
    "ThreadSynchronize",
    "StreamSynchronize",
    "EventSynchronize",
    "StreamWait",
    "EventRecord",
    // Allocations
    "Malloc",
    "Free",
    "HostAlloc",
    "HostRegister",
    "HostUnregister",
    "MemAlloc",
    "MemFree",
    "MemHostAlloc",
    "MemHostRegister",
    "MemHostUnregister",
    "MemCreate",
    "MemRelease",
    "MemMap",
    "MemUnmap",
    // Loading code
    "ModuleLoad",
    "LibraryLoad",
});

}  // namespace

std::string_view PlainCallName(std::string_view cupti_name) {
  return {cupti_name.data(), std::min(cupti_name.find('_'), cupti_name.size())};
}

bool IsCallThatMatters(std::string_view plain_name) {
  if (!plain_name.starts_with("cu")) return false;
  plain_name.remove_prefix(plain_name.starts_with("cuda") ? 4 : 2);
  return std::any_of(kPrefixesThatMatter.begin(), kPrefixesThatMatter.end(),
                     [&](std::string_view prefix) { return plain_name.starts_with(prefix); });
}

}  // namespace warpline::collector
