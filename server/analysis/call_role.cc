#include "server/analysis/call_role.h"

#include <algorithm>
#include <initializer_list>

namespace warpline::server {
namespace {

bool HoldsAny(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return name.find(part) != name.npos; });
}

}  // namespace

CallRole RoleOfCall(std::string_view name) {
  const bool in_stream = HoldsAny(name, {"Async"});
  if (HoldsAny(name, {"GraphLaunch"})) return CallRole::kGraphLaunch;
  // The rest of these build or change a graph, whatever kind of node they name.
  if (HoldsAny(name, {"Graph"})) return CallRole::kOther;
  if (HoldsAny(name, {"Launch", "Memset"})) return CallRole::kLaunch;
  if (HoldsAny(name, {"Memcpy", "MemPrefetch"})) {
    return in_stream ? CallRole::kAsyncCopy : CallRole::kBlockingCopy;
  }
  if (HoldsAny(name, {"StreamSynchronize", "EventSynchronize"})) return CallRole::kPartialSync;
  if (HoldsAny(name, {"Synchronize"})) return CallRole::kDeviceSync;
  if (HoldsAny(name, {"Free", "HostUnregister", "MemRelease", "MemUnmap"})) {
    return in_stream ? CallRole::kAllocate : CallRole::kRelease;
  }
  if (HoldsAny(name, {"Malloc", "Alloc", "HostRegister", "MemCreate", "MemMap"})) {
    return CallRole::kAllocate;
  }
  return CallRole::kOther;
}

}  // namespace warpline::server
