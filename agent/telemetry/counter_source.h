#pragma once

#include <atomic>

#include "agent/host/checks.h"
#include "agent/host/gpu_turn.h"
#include "agent/telemetry/pm_session.h"

namespace warpline::agent {

// Samples a GPU's counters whenever they are permitted and nothing else wants them, and otherwise
// says why not.
class CounterSource : public ReadingSource {
 public:
  // `gpu` is one of `host`'s. `counting` is set while the counters give `gpu_active`.
  CounterSource(Outlet outlet, const LiveFacts* host, const v1::Gpu* gpu,
                std::atomic<bool>* counting)
      : outlet_(std::move(outlet)), host_(host), gpu_(gpu), counting_(counting) {}

  int64_t Sample(int64_t period_ns, bool flush) override;
  void Rest() override;

 private:
  // These two return what stands in the way, if anything.
  std::string Prepare();
  std::string Begin(int64_t period_ns);
  // False if the sampling has to be started again.
  bool Drain();
  void LetGo();
  std::string Explain(const CounterProbe& refusal) const;

  Outlet outlet_;
  const LiveFacts* host_;
  const v1::Gpu* gpu_;
  std::atomic<bool>* counting_;
  std::optional<SharedLibrary> cupti_;
  // CUDA's number for the GPU, once that is known.
  std::optional<size_t> device_;
  // Before the session, so that it is held for longer.
  SamplingSeat seat_;
  std::optional<PmSession> session_;
  // CUPTI's last refusal, which stands until `retry_ns_`.
  std::string refusal_;
  int64_t retry_ns_ = 0;
};

}  // namespace warpline::agent
