#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "common/gauges.h"
#include "warpline/v1/report.pb.h"

namespace warpline::agent {

// A gauge's mean over a stretch of the monotonic clock.
struct Reading {
  // The GPU's number on the host, as `nvidia-smi` gives it.
  uint32_t gpu = 0;
  GaugeId gauge = GaugeId::kGpuActive;
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
  // Finite, and in the gauge's unit.
  double value = 0;

  int64_t end_ns() const { return start_ns + duration_ns; }
};

struct SampledGpu {
  // Its `id` and `ordinal` are both Reading::gpu.
  v1::Gpu gpu;
  // The most that each of kGauges can be; 0 where that is not known.
  std::array<double, kGauges.size()> limits{};

  v1::Gauge Describe(GaugeId id) const;
};

// What has come since the last batch.
struct ReadingBatch {
  // Each comes once, no later than its first reading.
  std::vector<SampledGpu> gpus;
  // Those of one GPU and gauge are in order and never overlap. What could not be read is a gap.
  std::vector<Reading> readings;
  // Sentences that say what is missing, why, and what would change that. Each comes once.
  std::vector<std::string> warnings;
  // Readings that were taken, but that something had no room for.
  uint64_t lost = 0;
};

}  // namespace warpline::agent
