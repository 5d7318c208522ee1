#include "agent/collector/call_filter.h"

#include <algorithm>
#include <array>
#include <span>

namespace warpline::collector {
namespace {

// What follows "cuda" or "cu".
constexpr auto kPrefixesWithBacktrace = std::to_array<std::string_view>({
    // Copies
    "Memcpy",
    // Waits of the host
    "DeviceSynchronize",
    "CtxSynchronize",
    "ThreadSynchronize",
    "StreamSynchronize",
    "EventSynchronize",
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
});

constexpr auto kOtherPrefixesThatMatter = std::to_array<std::string_view>({
    // Launches
    "Launch",
    "GraphLaunch",
    "GraphUpload",
    "GraphInstantiate",
    "GraphExecUpdate",
    // Other work in streams
    "Memset",
    "MemPrefetch",
    "StreamWait",
    "EventRecord",
    // Loading code
    "ModuleLoad",
    "LibraryLoad",
});

bool HasAnyPrefix(std::string_view plain_name, std::span<const std::string_view> prefixes) {
  if (!plain_name.starts_with("cu")) return false;
  plain_name.remove_prefix(plain_name.starts_with("cuda") ? 4 : 2);
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return plain_name.starts_with(prefix); });
}

}  // namespace

std::string_view PlainCallName(std::string_view cupti_name) {
  return {cupti_name.data(), std::min(cupti_name.find('_'), cupti_name.size())};
}

bool IsCallThatMatters(std::string_view plain_name) {
  return IsCallWithBacktrace(plain_name) || HasAnyPrefix(plain_name, kOtherPrefixesThatMatter);
}

bool IsCallWithBacktrace(std::string_view plain_name) {
  return HasAnyPrefix(plain_name, kPrefixesWithBacktrace);
}

}  // namespace warpline::collector
