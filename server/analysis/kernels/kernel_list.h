// The kernels of a report, and what it holds of each.
#pragma once

#include <optional>
#include <vector>

#include "server/trace/trace.h"

namespace warpline::server::kernels {

struct Kernel {
  uint32_t label = 0;
  // Of its first measurement or traced launch. May be null.
  const v1::Gpu* gpu = nullptr;
  uint64_t traced_launches = 0;
  int64_t traced_ns = 0;
  std::vector<const v1::Measurement*> measurements;
  double measured_ns = 0;
  bool sampled = false;
  // Nothing if its time is unknown.
  std::optional<double> time_percent = std::nullopt;

  bool measured() const { return sampled || !measurements.empty(); }
};

// Measured kernels first, and then by time. They point into `trace`.
std::vector<Kernel> KernelsOf(const Trace& trace);

// Nothing unless it is finite and not negative.
std::optional<double> DurationOf(const Trace& trace, const v1::Measurement& measurement);

// Whether kernels were measured or sampled, and nothing was traced.
bool HasOnlyCounters(const Trace& trace);
// For the views that such a report leaves empty.
constexpr const char* kOnlyCounters =
    "The report holds kernel measurements and no trace: `warpline kernels` shows them, and "
    "`profile --deep` records both.";

}  // namespace warpline::server::kernels
