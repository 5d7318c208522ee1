#include "agent/telemetry/counter_source.h"

#include <cuda.h>
#include <cupti_result.h>

#include <algorithm>

#include "common/clock.h"
#include "common/report/counter_notes.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

// A counter of 32 bits could wrap in a longer one.
constexpr int64_t kLongestPmPeriodNs = 100 * kMillisecond;
constexpr int64_t kRetryIfBusyNs = 2 * kSecond;
constexpr int64_t kRetryIfRefusedNs = 30 * kSecond;

std::string SayYielded() {
  return Format("{} while a counter run or `warpline doctor` has the GPU's counters.",
                kLackingCounters);
}

std::optional<size_t> CudaDeviceOf(std::string uuid) {
  std::erase(uuid, '-');
  const SharedLibrary driver("libcuda.so.1");
  CUuuid own{};
  for (CUdevice device = 0; driver.Call("cuDeviceGetUuid_v2", &own, device) == 0; ++device) {
    if (uuid.ends_with(Hex({own.bytes, sizeof own.bytes}))) return device;
  }
  return std::nullopt;
}

// Most GPUs have no NVLink, which is not worth a word.
std::string SayLeftOut(const std::vector<GaugeId>& sampled) {
  std::vector<std::string> missing;
  for (const GaugeInfo& gauge : kGauges) {
    if (NeedsCounters(gauge.id) && gauge.id < GaugeId::kNvlinkRx &&
        std::find(sampled.begin(), sampled.end(), gauge.id) == sampled.end()) {
      missing.emplace_back(gauge.key);
    }
  }
  if (missing.empty()) return {};
  return Format("The GPU metrics lack what this GPU cannot sample beside the rest: {}.",
                Join(missing, ", "));
}

}  // namespace

std::string CounterSource::Explain(const CounterProbe& refusal) const {
  if (refusal.answer == CounterProbe::Answer::kInconclusive && !host_->cupti_path.empty()) {
    return Format(
        "{}: {}. Sampling needs a Turing or later GPU, and a CUPTI that knows it; `warpline "
        "doctor` checks the counters.",
        kLackingCounters, refusal.cause);
  }
  LiveFacts facts = *host_;
  facts.counters = refusal;
  for (const v1::Check& check : JudgeHost(ProcFacts::Read(""), facts)) {
    if (check.id() != "gpu_counters") continue;
    return Format("{}. {} {}", kLackingCounters, check.detail(), check.fix());
  }
  return kLackingCounters;
}

std::string CounterSource::Prepare() {
  if (host_->cupti_path.empty()) return Explain({});
  static const CounterProbe started =
      CounterProbe::Run(host_->cupti_path, CounterProbe::Effort::kNone);
  if (started.answer != CounterProbe::Answer::kGranted) return Explain(started);
  cupti_.emplace(host_->cupti_path);
  device_ = CudaDeviceOf(gpu_->uuid());
  return device_ ? "" : Explain({CounterProbe::Answer::kUnsupported, "a GPU that MIG divides"});
}

std::string CounterSource::Begin(int64_t period_ns) {
  if (MonotonicNs() < retry_ns_) return refusal_;
  const auto refuse = [this](std::string refusal, int64_t retry_ns) {
    retry_ns_ = MonotonicNs() + retry_ns;
    return refusal_ = std::move(refusal);
  };
  if (!device_) {
    if (std::string refusal = Prepare(); !refusal.empty()) {
      return refuse(std::move(refusal), kRetryIfRefusedNs);
    }
  }
  if (!seat_.TryTake(gpu_->uuid())) {
    return Format("{} {}. What that agent records has them.", kLackingCounters, kSampledByAnother);
  }
  if (!session_ && GpuTurn::IsTaken(gpu_->uuid())) return SayYielded();
  if (!session_) session_.emplace(&*cupti_, gpu_, *device_);
  if (const int result = session_->Start(period_ns)) {
    session_.reset();
    const CounterProbe refusal = CounterProbe::Interpret(result);
    const bool busy = refusal.answer == CounterProbe::Answer::kBusy;
    return refuse(Explain(refusal), busy ? kRetryIfBusyNs : kRetryIfRefusedNs);
  }
  *counting_ = session_->gauges().front() == GaugeId::kGpuActive;
  return SayLeftOut(session_->gauges());
}

bool CounterSource::Drain() {
  const int result = session_->Drain(outlet_);
  if (result != CUPTI_SUCCESS && result != CUPTI_ERROR_OUT_OF_MEMORY) {
    session_.reset();
    refusal_ = Format("{}: CUPTI failed with error {} while sampling.", kLackingCounters, result);
    retry_ns_ = MonotonicNs() + kRetryIfBusyNs;
  }
  return result == CUPTI_SUCCESS;
}

void CounterSource::LetGo() {
  session_.reset();
  seat_.Leave();
  *counting_ = false;
}

int64_t CounterSource::Sample(int64_t period_ns, bool flush) {
  period_ns = std::min(period_ns, kLongestPmPeriodNs);
  const int64_t next_ns = MonotonicNs() + PmSession::kDrainPeriodNs;
  const bool must_yield = GpuTurn::IsTaken(gpu_->uuid());
  bool sampling = session_.has_value();
  if (sampling && (flush || must_yield || session_->IsDrainDue())) sampling = Drain();
  if (must_yield) {
    session_.reset();
    outlet_.SetProblem(SayYielded());
  } else if (!sampling || session_->period_ns() != period_ns) {
    outlet_.SetProblem(Begin(period_ns));
  }
  if (!session_) LetGo();
  return next_ns - MonotonicNs();
}

void CounterSource::Rest() {
  LetGo();
  outlet_.SetProblem("");
}

}  // namespace warpline::agent
