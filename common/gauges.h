// The quantities that an agent samples of a whole GPU.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace warpline {

// A position in kGauges. Reports and the API name a gauge by its key, never by this.
enum class GaugeId : uint8_t {
  kGpuActive,
  kSmActive,
  kSmOccupancy,
  kTensorActive,
  kDramRead,
  kDramWrite,
  kPcieRx,
  kPcieTx,
  kNvlinkRx,
  kNvlinkTx,
  kSmClock,
  kMemoryClock,
  kPower,
  kTemperature,
  kMemoryUsed,
  kThrottlePower,
  kThrottleThermal,
  kThrottleHardware,
  kThrottlePowerBrake,
  kThrottleSyncBoost,
  kThrottleClockSetting,
};

struct GaugeInfo {
  GaugeId id;
  const char* key;
  const char* title;
  // %, W, Hz, B, B/s or °C.
  const char* unit;
};

// In the order in which they are shown.
inline constexpr auto kGauges = std::to_array<GaugeInfo>({
    {GaugeId::kGpuActive, "gpu_active", "GPU activity", "%"},
    {GaugeId::kSmActive, "sm_active", "SM activity", "%"},
    {GaugeId::kSmOccupancy, "sm_occupancy", "SM occupancy", "%"},
    {GaugeId::kTensorActive, "tensor_active", "Tensor activity", "%"},
    {GaugeId::kDramRead, "dram_read", "DRAM read", "B/s"},
    {GaugeId::kDramWrite, "dram_write", "DRAM write", "B/s"},
    {GaugeId::kPcieRx, "pcie_rx", "PCIe received", "B/s"},
    {GaugeId::kPcieTx, "pcie_tx", "PCIe sent", "B/s"},
    {GaugeId::kNvlinkRx, "nvlink_rx", "NVLink received", "B/s"},
    {GaugeId::kNvlinkTx, "nvlink_tx", "NVLink sent", "B/s"},
    {GaugeId::kSmClock, "sm_clock", "SM clock", "Hz"},
    {GaugeId::kMemoryClock, "memory_clock", "Memory clock", "Hz"},
    {GaugeId::kPower, "power", "Power", "W"},
    {GaugeId::kTemperature, "temperature", "Temperature", "°C"},
    {GaugeId::kMemoryUsed, "memory_used", "Memory used", "B"},
    {GaugeId::kThrottlePower, "throttle_power", "Throttled by the power limit", "%"},
    {GaugeId::kThrottleThermal, "throttle_thermal", "Throttled by heat", "%"},
    {GaugeId::kThrottleHardware, "throttle_hardware", "Throttled by a hardware slowdown", "%"},
    {GaugeId::kThrottlePowerBrake, "throttle_power_brake", "Throttled by the power supply", "%"},
    {GaugeId::kThrottleSyncBoost, "throttle_sync_boost", "Throttled to match other GPUs", "%"},
    {GaugeId::kThrottleClockSetting, "throttle_clock_setting", "Throttled by a clock setting", "%"},
});

constexpr uint32_t kDefaultGpuMetricsHz = 1000;
constexpr uint32_t kMaxGpuMetricsHz = 10'000;

constexpr const GaugeInfo& GaugeOf(GaugeId id) { return kGauges[static_cast<size_t>(id)]; }

// Null if there is none of that key.
constexpr const GaugeInfo* FindGauge(std::string_view key) {
  for (const GaugeInfo& gauge : kGauges) {
    if (gauge.key == key) return &gauge;
  }
  return nullptr;
}

// Whether only the GPU's counters give it. The driver gives the others to any user.
constexpr bool NeedsCounters(GaugeId id) {
  return id >= GaugeId::kSmActive && id <= GaugeId::kNvlinkTx;
}

// Such a gauge is 100 while its reason holds the clocks down, and otherwise 0.
constexpr bool IsThrottleReason(GaugeId id) { return id >= GaugeId::kThrottlePower; }

// "gpu_active, sm_active, ...", for a message.
inline std::string GaugeKeys() {
  std::string keys;
  for (const GaugeInfo& gauge : kGauges) keys.append(keys.empty() ? "" : ", ").append(gauge.key);
  return keys;
}

static_assert([] {
  for (const GaugeInfo& gauge : kGauges) {
    if (&GaugeOf(gauge.id) != &gauge) return false;
  }
  return true;
}());

}  // namespace warpline
