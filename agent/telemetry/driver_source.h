#pragma once

#include <atomic>
#include <optional>

#include "agent/host/shared_library.h"
#include "agent/telemetry/source.h"

namespace warpline::agent {

// Asks NVML, which must have been started, for a GPU's clocks, power, temperature, memory and
// throttle reasons.
class DriverSource : public ReadingSource {
 public:
  // It also gives `gpu_active`, except while `counting` says that the counters do.
  DriverSource(Outlet outlet, const std::atomic<bool>* counting);

  // The most that `gauge` can be; 0 if that is not known.
  double Limit(GaugeId gauge) const;

  int64_t Sample(int64_t period_ns, bool flush) override;
  void Rest() override;

 private:
  // What a function of NVML's answers, times `scale`. Absent if it refuses.
  template <typename... Args>
  std::optional<double> Ask(double scale, const char* function, Args... arguments) const;
  std::optional<double> Activity() const;
  std::optional<double> MemoryUsed() const;
  std::optional<uint64_t> ThrottleReasons() const;

  SharedLibrary nvml_{"libnvidia-ml.so.1"};
  void* device_ = nullptr;
  Outlet outlet_;
  const std::atomic<bool>* counting_;
  // When it last read; 0 while it rests.
  int64_t read_ns_ = 0;
};

}  // namespace warpline::agent
