#include "agent/collector/counters/gpu_claim.h"

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "agent/collector/block_writer.h"
#include "agent/collector/counters/profiler_api.h"
#include "agent/collector/hash.h"
#include "agent/collector/socket_address.h"

namespace warpline::collector {

bool GpuClaim::Take(uint32_t device) {
  CUuuid uuid{};
  profiler.DeviceGetUuid(&uuid, static_cast<CUdevice>(device));
  std::snprintf(name_.data(), name_.size(), "warpline-%016" PRIx64 "-%016" PRIx64,
                HashText(BoundedText(secure_getenv(wire::kSocketVariable))),
                HashText({uuid.bytes, sizeof uuid.bytes}));
  const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (fd < 0) return true;
  if (wire::UseSocketName(fd, name_.data(), bind)) {
    fd_plus_one_ = fd + 1;
    return true;
  }
  const bool taken = errno == EADDRINUSE;
  close(fd);
  return !taken;
}

void GpuClaim::Drop() {
  const int fd = std::exchange(fd_plus_one_, 0) - 1;
  sockaddr_un address{};
  socklen_t size = sizeof address - 1;
  // The program may have closed the descriptor, and be using its number.
  if (fd >= 0 && getsockname(fd, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
      std::strcmp(address.sun_path + 1, name_.data()) == 0) {
    close(fd);
  }
}

}  // namespace warpline::collector
