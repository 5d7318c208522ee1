#include "agent/telemetry/pm_metrics.h"

#include <cupti_result.h>
#include <cupti_target.h>

#include "agent/telemetry/pm_params.h"

namespace warpline::agent {
namespace {

// Earlier ones win the room in the pass. A gauge takes the first of its names that fits.
constexpr auto kPmCandidates = std::to_array<std::pair<GaugeId, const char*>>({
    {GaugeId::kGpuActive, "gr__cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {GaugeId::kSmActive, "sm__cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {GaugeId::kTensorActive,
     "sm__pipe_tensor_cycles_active_realtime.avg.pct_of_peak_sustained_elapsed"},
    {GaugeId::kTensorActive, "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {GaugeId::kDramRead, "dram__bytes_read.sum.per_second"},
    {GaugeId::kDramRead, "dram__bytes_op_read.sum.per_second"},
    {GaugeId::kDramWrite, "dram__bytes_write.sum.per_second"},
    {GaugeId::kDramWrite, "dram__bytes_op_write.sum.per_second"},
    {GaugeId::kSmOccupancy, "sm__warps_active_realtime.avg.pct_of_peak_sustained_elapsed"},
    {GaugeId::kSmOccupancy, "sm__warps_active.avg.pct_of_peak_sustained_elapsed"},
    {GaugeId::kPcieRx, "pcie__read_bytes.sum.per_second"},
    {GaugeId::kPcieTx, "pcie__write_bytes.sum.per_second"},
    {GaugeId::kNvlinkRx, "nvlrx__bytes.sum.per_second"},
    {GaugeId::kNvlinkTx, "nvltx__bytes.sum.per_second"},
});

}  // namespace

int PmMetrics::Choose(size_t device) {
  CUpti_Device_GetChipName_Params chip = {.structSize = CUpti_Device_GetChipName_Params_STRUCT_SIZE,
                                          .deviceIndex = device};
  if (const int result = cupti_->Call("cuptiDeviceGetChipName", &chip)) return result;
  chip_ = chip.pChipName;
  // The first call gives only a size.
  PmAvailabilityParams ask = {.device = device};
  if (const int result = cupti_->Call("cuptiPmSamplingGetCounterAvailability", &ask)) return result;
  availability_.resize(ask.image_bytes);
  ask.image = availability_.data();
  if (const int result = cupti_->Call("cuptiPmSamplingGetCounterAvailability", &ask)) return result;
  for (const auto& [gauge, name] : kPmCandidates) {
    if (!gauges_.empty() && gauges_.back() == gauge) continue;
    names_.push_back(name);
    if (Configure()) {
      gauges_.push_back(gauge);
    } else {
      names_.pop_back();
    }
  }
  return gauges_.empty() ? CUPTI_ERROR_NOT_SUPPORTED : CUPTI_SUCCESS;
}

PmMetrics::~PmMetrics() { Discard(host_); }

void PmMetrics::Discard(void* host) const {
  ObjectParams params = {.object = host};
  if (host != nullptr) cupti_->Call("cuptiProfilerHostDeinitialize", &params);
}

// With a new host object each time, since none can give a metric back.
bool PmMetrics::Configure() {
  HostInitializeParams made = {
      .profiler = kPmSamplingProfiler, .chip = chip_.c_str(), .availability = availability_.data()};
  if (cupti_->Call("cuptiProfilerHostInitialize", &made) != 0) return false;
  AddMetricsParams add = {.host = made.host, .names = names_.data(), .count = names_.size()};
  ConfigSizeParams size = {.host = made.host};
  const bool known = cupti_->Call("cuptiProfilerHostConfigAddMetrics", &add) == 0 &&
                     cupti_->Call("cuptiProfilerHostGetConfigImageSize", &size) == 0;
  std::vector<uint8_t> config(size.bytes);
  ImageParams image = {.object = made.host, .bytes = config.size(), .image = config.data()};
  PassCountParams count = {.bytes = config.size(), .image = config.data()};
  if (!known || cupti_->Call("cuptiProfilerHostGetConfigImage", &image) != 0 ||
      cupti_->Call("cuptiProfilerHostGetNumOfPasses", &count) != 0 || count.passes != 1) {
    Discard(made.host);
    return false;
  }
  Discard(host_);
  host_ = made.host;
  config_ = std::move(config);
  return true;
}

int PmMetrics::Evaluate(const std::vector<uint8_t>& image, size_t sample, double* values) const {
  EvaluateParams params = {.host = host_,
                           .image = image.data(),
                           .bytes = image.size(),
                           .sample = sample,
                           .names = names_.data(),
                           .count = names_.size()};
  params.values = values;
  return cupti_->Call("cuptiProfilerHostEvaluateToGpuValues", &params);
}

}  // namespace warpline::agent
