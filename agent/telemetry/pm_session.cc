#include "agent/telemetry/pm_session.h"

#include <cupti_result.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "agent/telemetry/pm_params.h"
#include "common/clock.h"

namespace warpline::agent {
namespace {

// The GPU writes up to 10 KB a sample into its buffer, which holds a second of them.
constexpr size_t kRawSampleBytes = size_t{10} << 10;
constexpr size_t kLeastBufferBytes = size_t{4} << 20;
// From the end of a sample until it can be decoded.
constexpr int64_t kLongestDelayNs = 500 * kMillisecond;

// CUPTI does not promise that two GPUs can be set up at once.
std::mutex pm_setup_mutex;

// Turing and GA100 have no clock of a fixed rate. Their system clock makes about a cycle in each
// nanosecond, and every sample states its own times.
PmConfigParams::Trigger TriggerOf(const v1::Gpu& gpu) {
  return gpu.compute_major() * 10 + gpu.compute_minor() <= 80 ? PmConfigParams::kSystemCycles
                                                              : PmConfigParams::kNanoseconds;
}

// A decoding drops what its image has no room for. But the image takes 20 KB a sample, all of which
// is cleared each time, so at high rates it allows for less delay.
uint32_t ImageSamples(int64_t period_ns) {
  const int64_t ample = std::min<int64_t>(3 * kSecond / period_ns, 600);
  return static_cast<uint32_t>(std::max(ample, 3 * PmSession::kDrainPeriodNs / period_ns));
}

}  // namespace

PmSession::~PmSession() {
  const std::lock_guard lock(pm_setup_mutex);
  Stop();
  metrics_.reset();
}

void PmSession::Stop() {
  ObjectParams params = {.object = std::exchange(sampling_, nullptr)};
  if (std::exchange(started_, false)) cupti_->Call("cuptiPmSamplingStop", &params);
  if (params.object != nullptr) cupti_->Call("cuptiPmSamplingDisable", &params);
}

int PmSession::Configure() {
  PmConfigParams config = {
      .sampling = sampling_,
      .config_bytes = metrics_->config().size(),
      .config = metrics_->config().data(),
      .buffer_bytes = std::max(kLeastBufferBytes, kSecond / period_ns_ * kRawSampleBytes),
      .interval = static_cast<uint64_t>(period_ns_),
      .trigger = TriggerOf(*gpu_)};
  if (const int result = cupti_->Call("cuptiPmSamplingSetConfig", &config)) return result;
  PmDataSizeParams size = {.sampling = sampling_,
                           .names = metrics_->names().data(),
                           .count = metrics_->names().size(),
                           .samples = ImageSamples(period_ns_)};
  if (const int result = cupti_->Call("cuptiPmSamplingGetCounterDataSize", &size)) return result;
  image_ = std::vector<uint8_t>(size.bytes);
  return ClearImage();
}

int PmSession::ClearImage() {
  ImageParams params = {.object = sampling_, .bytes = image_.size(), .image = image_.data()};
  return cupti_->Call("cuptiPmSamplingCounterDataImageInitialize", &params);
}

int PmSession::Start(int64_t period_ns) {
  const std::lock_guard lock(pm_setup_mutex);
  Stop();
  period_ns_ = period_ns;
  end_ns_ = skew_ns_ = drained_ns_ = 0;
  if (!metrics_) {
    if (const int result = metrics_.emplace(cupti_).Choose(device_)) return result;
  }
  PmEnableParams enable = {.device = device_};
  if (const int result = cupti_->Call("cuptiPmSamplingEnable", &enable)) return result;
  sampling_ = enable.sampling;
  if (const int result = Configure()) return result;
  ObjectParams start = {.object = sampling_};
  const int result = cupti_->Call("cuptiPmSamplingStart", &start);
  started_ = result == CUPTI_SUCCESS;
  return result;
}

void PmSession::SkipTo(int64_t time_ns, const Outlet& outlet) {
  if (end_ns_ != 0 && time_ns > end_ns_) {
    outlet.CountLost((time_ns - end_ns_) / period_ns_ * gauges().size());
  }
  end_ns_ = time_ns;
}

std::pair<int64_t, int64_t> PmSession::TimesOf(size_t sample) const {
  PmSampleInfoParams info = {
      .sampling = sampling_, .image = image_.data(), .bytes = image_.size(), .sample = sample};
  if (cupti_->Call("cuptiPmSamplingCounterDataGetSampleInfo", &info) != 0) return {};
  const int64_t end_ns = wall_clock_.ToMonotonic(info.end_ns) + skew_ns_;
  return {end_ns - (info.end_ns - info.start_ns), end_ns};
}

// CUPTI turns the GPU's clock into the wall clock, but sampling may go on for weeks, while the one
// drifts and the other steps. The newest sample cannot have ended in the future, or long ago.
void PmSession::CorrectSkew(int64_t newest_end_ns, int64_t decoded_ns) {
  const int64_t now_ns = MonotonicNs();
  if (newest_end_ns > now_ns) {
    skew_ns_ -= newest_end_ns - now_ns;
  } else if (newest_end_ns < decoded_ns - 2 * period_ns_ - kLongestDelayNs) {
    skew_ns_ += decoded_ns - period_ns_ - newest_end_ns;
  }
}

int PmSession::ReadImage(int64_t decoded_ns, const Outlet& outlet) {
  PmDataInfoParams info = {.image = image_.data(), .bytes = image_.size()};
  if (const int result = cupti_->Call("cuptiPmSamplingGetCounterDataInfo", &info)) return result;
  if (info.completed == 0) return CUPTI_SUCCESS;
  wall_clock_.AddPair(UnixNs(), MonotonicNs());
  if (const int64_t newest_ns = TimesOf(info.completed - 1).second) {
    CorrectSkew(newest_ns, decoded_ns);
  }
  std::vector<Reading> readings;
  std::vector<double> values(gauges().size());
  for (size_t i = 0; i < info.completed; ++i) {
    const auto [start_ns, end_ns] = TimesOf(i);
    // The first sample has no true start.
    if (end_ns_ == 0) end_ns_ = std::max<int64_t>(end_ns, 0);
    if (end_ns <= end_ns_) continue;
    if (start_ns > end_ns_ + period_ns_ / 2) SkipTo(start_ns, outlet);
    if (const int result = metrics_->Evaluate(image_, i, values.data())) return result;
    for (size_t g = 0; g < values.size(); ++g) {
      if (!std::isfinite(values[g])) continue;
      const bool share = *GaugeOf(gauges()[g]).unit == '%';
      readings.push_back({outlet.gpu(), gauges()[g], end_ns_, end_ns - end_ns_,
                          std::clamp(values[g], 0.0, share ? 100 : HUGE_VAL)});
    }
    end_ns_ = end_ns;
  }
  outlet.Send(readings);
  return ClearImage();
}

int PmSession::Drain(const Outlet& outlet) {
  drained_ns_ = MonotonicNs();
  PmDecodeParams decode = {.sampling = sampling_, .image = image_.data(), .bytes = image_.size()};
  int result = cupti_->Call("cuptiPmSamplingDecodeData", &decode);
  if (decode.overflow != 0) result = CUPTI_ERROR_OUT_OF_MEMORY;
  if (result == CUPTI_SUCCESS) {
    result = ReadImage(decode.stop_reason == PmDecodeParams::kImageFull ? 0 : drained_ns_, outlet);
  }
  if (result != CUPTI_SUCCESS) SkipTo(drained_ns_, outlet);
  return result;
}

// A decoding takes milliseconds, however few its samples.
bool PmSession::IsDrainDue() const { return MonotonicNs() - drained_ns_ >= 5 * period_ns_; }

}  // namespace warpline::agent
