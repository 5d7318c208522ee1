#pragma once

#include <cstdint>
#include <string_view>

namespace warpline::server {

// What a call of the CUDA runtime, the CUDA driver or HIP does to the flow of work.
enum class CallRole : uint8_t {
  kOther,
  // Of one kernel or memset.
  kLaunch,
  kGraphLaunch,
  kAsyncCopy,
  // A copy that returns when the host's memory may be used again.
  kBlockingCopy,
  kDeviceSync,
  // Of a stream or an event.
  kPartialSync,
  kAllocate,
  // It waits for the device first, unless it is ordered in a stream.
  kRelease,
};

CallRole RoleOfCall(std::string_view name);

inline bool IsSync(CallRole role) {
  return role == CallRole::kDeviceSync || role == CallRole::kPartialSync;
}
inline bool IsAllocation(CallRole role) {
  return role == CallRole::kAllocate || role == CallRole::kRelease;
}

}  // namespace warpline::server
