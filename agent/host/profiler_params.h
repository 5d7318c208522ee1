// The parameters of CUPTI's host API and of one PM sampling call. They are declared here because
// the agent also builds with toolkits before 12.6, which lack them. CUPTI tells the versions of a
// structure apart by its `size`, which ends with the last member.
#pragma once

#include <cstddef>
#include <cstdint>

namespace warpline::agent {

// The numbers of CUpti_MetricType.
constexpr int kMetricKinds = 3;

struct HostInitializeParams {
  size_t size = sizeof(HostInitializeParams);
  void* reserved = nullptr;
  // 0 is the range profiler.
  int profiler = 0;
  const char* chip = nullptr;
  const uint8_t* availability = nullptr;
  void* host = nullptr;
};

struct BaseMetricsParams {
  size_t size = sizeof(BaseMetricsParams);
  void* reserved = nullptr;
  void* host = nullptr;
  int kind = 0;
  const char** names = nullptr;
  size_t count = 0;
};

struct SubMetricsParams {
  size_t size = sizeof(SubMetricsParams);
  void* reserved = nullptr;
  void* host = nullptr;
  int kind = 0;
  const char* name = nullptr;
  size_t count = 0;
  const char** suffixes = nullptr;
};

struct MetricPropertiesParams {
  size_t size = offsetof(MetricPropertiesParams, kind) + sizeof kind;
  void* reserved = nullptr;
  void* host = nullptr;
  const char* name = nullptr;
  const char* description = nullptr;
  const char* hardware_unit = nullptr;
  const char* dimension = nullptr;
  int kind = 0;
};

struct PmAvailabilityParams {
  size_t size = sizeof(PmAvailabilityParams);
  void* reserved = nullptr;
  size_t device = 0;
  size_t image_bytes = 0;
  uint8_t* image = nullptr;
};

}  // namespace warpline::agent
