#include "agent/host/gpu_turn.h"

#include <algorithm>
#include <thread>

#include "agent/collector/socket_address.h"
#include "common/clock.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

// A sampler that takes longer is stuck, and the counters will be found busy.
constexpr int64_t kSeatWaitNs = 5 * kSecond;

std::string TurnName(const std::string& uuid) { return "warpline-counters-" + uuid; }
std::string SeatName(const std::string& uuid) { return "warpline-sampling-" + uuid; }

// Invalid, with errno set, if it cannot be had. It listens only so that IsNameHeld can see it.
UniqueFd HoldName(const std::string& name) {
  UniqueFd lock(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const bool held = lock.valid() && wire::UseSocketName(lock.get(), name.c_str(), bind) &&
                    listen(lock.get(), 0) == 0;
  return held ? std::move(lock) : UniqueFd();
}

// Binding it to find out would make it look taken to others.
bool IsNameHeld(const std::string& name) {
  const UniqueFd probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  return wire::UseSocketName(probe.get(), name.c_str(), connect) || errno == EAGAIN;
}

// Null if `entry` of CUDA_VISIBLE_DEVICES names no GPU for certain.
const v1::Gpu* GpuOfEntry(const v1::HostInfo& host, std::string_view entry, bool in_bus_order) {
  if (const std::optional<int> index = ParseInteger<int>(entry)) {
    return in_bus_order && *index >= 0 && *index < host.gpus_size() ? &host.gpus(*index) : nullptr;
  }
  const auto found = std::ranges::find_if(host.gpus(), [&](const v1::Gpu& gpu) {
    return Lowercase(gpu.uuid()).starts_with(Lowercase(entry));
  });
  return found != host.gpus().end() && !entry.empty() ? &*found : nullptr;
}

}  // namespace

std::optional<std::string> FindVariable(const std::vector<std::string>& environment,
                                        const std::string& name) {
  for (const std::string& entry : environment) {
    if (entry.starts_with(name + "=")) return entry.substr(name.size() + 1);
  }
  return std::nullopt;
}

std::vector<std::string> VisibleGpus(const v1::HostInfo& host,
                                     const std::vector<std::string>& environment) {
  std::vector<std::string> all;
  for (const v1::Gpu& gpu : host.gpus()) all.push_back(gpu.uuid());
  const std::optional<std::string> list = FindVariable(environment, "CUDA_VISIBLE_DEVICES");
  if (!list) return all;
  if (list->empty() || list->starts_with('-')) return {};

  // NVML counts along the bus, while CUDA puts the fastest model first.
  const bool in_bus_order = FindVariable(environment, "CUDA_DEVICE_ORDER") == "PCI_BUS_ID" ||
                            std::ranges::all_of(host.gpus(), [&](const v1::Gpu& gpu) {
                              return gpu.name() == host.gpus(0).name();
                            });
  std::vector<std::string> visible;
  for (const std::string_view entry : Split(*list, ',')) {
    const v1::Gpu* gpu = GpuOfEntry(host, Trim(entry), in_bus_order);
    if (gpu == nullptr) return all;
    visible.push_back(gpu->uuid());
  }
  return visible;
}

GpuTurn::GpuTurn(const std::vector<std::string>& uuids) {
  for (const std::string& uuid : uuids) locks_.try_emplace(uuid);
}

Result<bool> GpuTurn::TryTake() {
  for (auto& [uuid, held] : locks_) {
    if (held.valid()) continue;
    held = HoldName(TurnName(uuid));
    if (held.valid()) continue;
    if (errno == EADDRINUSE) return false;
    return ErrnoError("cannot take a turn on " + uuid);
  }
  const int64_t deadline_ns = MonotonicNs() + kSeatWaitNs;
  for (const auto& [uuid, held] : locks_) {
    while (IsNameHeld(SeatName(uuid)) && MonotonicNs() < deadline_ns) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
  return true;
}

bool GpuTurn::IsTaken(const std::string& uuid) { return IsNameHeld(TurnName(uuid)); }

bool SamplingSeat::TryTake(const std::string& uuid) {
  if (!lock_.valid()) lock_ = HoldName(SeatName(uuid));
  return lock_.valid();
}

}  // namespace warpline::agent
