// The parameters of CUPTI's calls for PM sampling, declared here as in
// agent/host/profiler_params.h.
#pragma once

#include "agent/host/profiler_params.h"

namespace warpline::agent {

// CUPTI_PROFILER_TYPE_PM_SAMPLING
constexpr int kPmSamplingProfiler = 1;

// For the calls that take only the host object or the sampling object.
struct ObjectParams {
  size_t size = sizeof(ObjectParams);
  void* reserved = nullptr;
  void* object = nullptr;
};

struct AddMetricsParams {
  size_t size = sizeof(AddMetricsParams);
  void* reserved = nullptr;
  void* host = nullptr;
  const char* const* names = nullptr;
  size_t count = 0;
};

struct ConfigSizeParams {
  size_t size = sizeof(ConfigSizeParams);
  void* reserved = nullptr;
  void* host = nullptr;
  size_t bytes = 0;
};

// To get the configuration from the host object, and to clear the sampling object's counter data.
struct ImageParams {
  size_t size = sizeof(ImageParams);
  void* reserved = nullptr;
  void* object = nullptr;
  size_t bytes = 0;
  uint8_t* image = nullptr;
};

struct PassCountParams {
  size_t size = sizeof(PassCountParams);
  void* reserved = nullptr;
  size_t bytes = 0;
  uint8_t* image = nullptr;
  size_t passes = 0;
};

struct EvaluateParams {
  size_t size = sizeof(EvaluateParams);
  void* reserved = nullptr;
  void* host = nullptr;
  const uint8_t* image = nullptr;
  size_t bytes = 0;
  size_t sample = 0;
  const char* const* names = nullptr;
  size_t count = 0;
  double* values = nullptr;
};

struct PmEnableParams {
  size_t size = sizeof(PmEnableParams);
  void* reserved = nullptr;
  size_t device = 0;
  void* sampling = nullptr;
};

struct PmConfigParams {
  enum Trigger : int { kSystemCycles, kNanoseconds };

  size_t size = sizeof(PmConfigParams);
  void* reserved = nullptr;
  void* sampling = nullptr;
  size_t config_bytes = 0;
  const uint8_t* config = nullptr;
  size_t buffer_bytes = 0;
  uint64_t interval = 0;
  Trigger trigger = kNanoseconds;
  // 0 keeps the oldest records when the buffer is full, which every GPU can.
  int append_mode = 0;
};

struct PmDataSizeParams {
  size_t size = sizeof(PmDataSizeParams);
  void* reserved = nullptr;
  void* sampling = nullptr;
  const char* const* names = nullptr;
  size_t count = 0;
  uint32_t samples = 0;
  size_t bytes = 0;
};

struct PmDecodeParams {
  enum StopReason : int { kOther, kImageFull, kEndOfRecords };

  size_t size = offsetof(PmDecodeParams, overflow) + sizeof overflow;
  void* reserved = nullptr;
  void* sampling = nullptr;
  uint8_t* image = nullptr;
  size_t bytes = 0;
  StopReason stop_reason = kOther;
  uint8_t overflow = 0;
};

struct PmDataInfoParams {
  size_t size = sizeof(PmDataInfoParams);
  void* reserved = nullptr;
  const uint8_t* image = nullptr;
  size_t bytes = 0;
  size_t total = 0;
  size_t populated = 0;
  size_t completed = 0;
};

struct PmSampleInfoParams {
  size_t size = sizeof(PmSampleInfoParams);
  void* reserved = nullptr;
  void* sampling = nullptr;
  const uint8_t* image = nullptr;
  size_t bytes = 0;
  size_t sample = 0;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
};

}  // namespace warpline::agent
