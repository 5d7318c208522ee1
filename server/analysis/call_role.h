// What a call of any vendor's API means, by its name.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace warpline::server {

// Each may be built on those before it, so a program is written in the last that it calls.
enum class GpuApi : uint8_t { kVulkan, kHsa, kLevelZero, kCuda, kOpenCl, kHip, kSycl };

// CUDA is its runtime and its driver. SYCL is the Unified Runtime and the plugin interface.
std::optional<GpuApi> ApiOfCall(std::string_view name);

// What a call does to the flow of work.
enum class CallRole : uint8_t {
  kOther,
  // Of one kernel or memset, or of command buffers.
  kLaunch,
  kGraphLaunch,
  kAsyncCopy,
  // A copy that returns when the host's memory may be used again.
  kBlockingCopy,
  // A copy that returns when it has ended, however small it is.
  kSyncedCopy,
  kDeviceSync,
  // Of a stream or an event.
  kPartialSync,
  kAllocate,
  // It waits for the device first, unless it is ordered in a stream.
  kRelease,
  // It shows an image, or waits for one to draw on.
  kPresent,
};

CallRole RoleOfCall(std::string_view name);

inline bool IsSync(CallRole role) {
  return role == CallRole::kDeviceSync || role == CallRole::kPartialSync;
}
inline bool IsAllocation(CallRole role) {
  return role == CallRole::kAllocate || role == CallRole::kRelease;
}

}  // namespace warpline::server
