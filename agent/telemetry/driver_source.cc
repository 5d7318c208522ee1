#include "agent/telemetry/driver_source.h"

#include <algorithm>

#include "agent/host/nvml_memory.h"
#include "common/clock.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

// The numbers and structures of nvml.h, which not every CUDA Toolkit installs.
constexpr int kNvmlSmClock = 1;
constexpr int kNvmlMemoryClock = 2;
constexpr int kNvmlCoreSensor = 0;
constexpr auto kThrottleBits = std::to_array<std::pair<GaugeId, uint64_t>>({
    {GaugeId::kThrottleClockSetting, 0x2},
    {GaugeId::kThrottlePower, 0x4},
    {GaugeId::kThrottleHardware, 0x8},
    {GaugeId::kThrottleSyncBoost, 0x10},
    {GaugeId::kThrottleThermal, 0x20 | 0x40},
    {GaugeId::kThrottlePowerBrake, 0x80},
});

struct NvmlUtilization {
  unsigned gpu;
  unsigned memory;
};

constexpr double kMega = 1e6;
constexpr double kMilli = 1e-3;

}  // namespace

DriverSource::DriverSource(Outlet outlet, const std::atomic<bool>* counting)
    : outlet_(std::move(outlet)), counting_(counting) {
  nvml_.Call("nvmlDeviceGetHandleByIndex_v2", outlet_.gpu(), &device_);
}

template <typename... Args>
std::optional<double> DriverSource::Ask(double scale, const char* function,
                                        Args... arguments) const {
  unsigned value = 0;
  if (nvml_.Call(function, device_, arguments..., &value) != 0) return std::nullopt;
  return value * scale;
}

double DriverSource::Limit(GaugeId gauge) const {
  switch (gauge) {
    case GaugeId::kSmClock:
      return Ask(kMega, "nvmlDeviceGetMaxClockInfo", kNvmlSmClock).value_or(0);
    case GaugeId::kMemoryClock:
      return Ask(kMega, "nvmlDeviceGetMaxClockInfo", kNvmlMemoryClock).value_or(0);
    case GaugeId::kDramRead:
    case GaugeId::kDramWrite:
      // The width is in bits, each of which moves twice a cycle.
      return Limit(GaugeId::kMemoryClock) * Ask(2.0 / 8, "nvmlDeviceGetMemoryBusWidth").value_or(0);
    case GaugeId::kPower:
      return Ask(kMilli, "nvmlDeviceGetEnforcedPowerLimit").value_or(0);
    case GaugeId::kMemoryUsed: {
      NvmlMemoryV2 memory;
      nvml_.Call("nvmlDeviceGetMemoryInfo_v2", device_, &memory);
      return static_cast<double>(memory.total);
    }
    default:
      return GaugeOf(gauge).unit == std::string_view("%") ? 100 : 0;
  }
}

std::optional<double> DriverSource::Activity() const {
  NvmlUtilization rates{};
  if (nvml_.Call("nvmlDeviceGetUtilizationRates", device_, &rates) != 0) return std::nullopt;
  return rates.gpu;
}

std::optional<double> DriverSource::MemoryUsed() const {
  NvmlMemoryV2 memory;
  if (nvml_.Call("nvmlDeviceGetMemoryInfo_v2", device_, &memory) != 0) return std::nullopt;
  return static_cast<double>(memory.used);
}

std::optional<uint64_t> DriverSource::ThrottleReasons() const {
  // Driver 535 renamed it.
  for (const char* function :
       {"nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"}) {
    uint64_t reasons = 0;
    if (nvml_.Call(function, device_, &reasons) == 0) return reasons;
  }
  return std::nullopt;
}

int64_t DriverSource::Sample(int64_t period_ns, bool /*flush*/) {
  // The driver refreshes its figures no more often than the least of this.
  const int64_t rest_ns = std::clamp(5 * period_ns, 100 * kMillisecond, kSecond);
  const int64_t now_ns = MonotonicNs();
  // One look does not speak for a long time in which this process stood still.
  const int64_t start_ns = read_ns_ == 0 ? now_ns : std::max(read_ns_, now_ns - 2 * kSecond);
  read_ns_ = now_ns;
  if (start_ns == now_ns) return rest_ns;

  std::vector<Reading> readings;
  std::vector<std::string> missing;
  const auto add = [&](GaugeId gauge, std::optional<double> value) {
    if (!value) missing.emplace_back(GaugeOf(gauge).key);
    if (value) readings.push_back({outlet_.gpu(), gauge, start_ns, now_ns - start_ns, *value});
  };
  if (!*counting_) add(GaugeId::kGpuActive, Activity());
  add(GaugeId::kSmClock, Ask(kMega, "nvmlDeviceGetClockInfo", kNvmlSmClock));
  add(GaugeId::kMemoryClock, Ask(kMega, "nvmlDeviceGetClockInfo", kNvmlMemoryClock));
  add(GaugeId::kPower, Ask(kMilli, "nvmlDeviceGetPowerUsage"));
  add(GaugeId::kTemperature, Ask(1, "nvmlDeviceGetTemperature", kNvmlCoreSensor));
  add(GaugeId::kMemoryUsed, MemoryUsed());
  if (const std::optional<uint64_t> reasons = ThrottleReasons()) {
    for (const auto& [gauge, bits] : kThrottleBits) add(gauge, (*reasons & bits) != 0 ? 100 : 0);
  } else {
    missing.emplace_back("throttle reasons");
  }
  outlet_.Send(readings);
  outlet_.SetProblem(missing.empty()
                         ? ""
                         : Format("The GPU metrics lack what the driver does not tell of this GPU: "
                                  "{}. `nvidia-smi -q` shows what it tells.",
                                  Join(missing, ", ")));
  return rest_ns;
}

void DriverSource::Rest() {
  read_ns_ = 0;
  outlet_.SetProblem("");
}

}  // namespace warpline::agent
