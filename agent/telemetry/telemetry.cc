#include "agent/telemetry/telemetry.h"

#include "agent/telemetry/history.h"
#include "agent/telemetry/sampler_hub.h"

namespace warpline::agent {

v1::Gauge SampledGpu::Describe(GaugeId id) const {
  v1::Gauge gauge;
  gauge.set_key(GaugeOf(id).key);
  gauge.set_unit(GaugeOf(id).unit);
  gauge.set_limit(limits[static_cast<size_t>(id)]);
  return gauge;
}

Subscription::Subscription(SamplerHub* hub, SubscriptionOptions options)
    : hub_(hub), id_(hub->Subscribe(std::move(options))) {}

Subscription::~Subscription() { hub_->Unsubscribe(id_); }

ReadingBatch Subscription::Take() { return hub_->Take(id_); }

bool Subscription::Sync(int64_t timeout_ns) { return hub_->Sync(id_, timeout_ns); }

Telemetry::Telemetry(const Options& options)
    : hub_(std::make_unique<SamplerHub>(options.cupti_path)),
      history_(options.history_ns > 0 ? std::make_unique<History>(hub_.get(), options.history_ns)
                                      : nullptr) {}

Telemetry::~Telemetry() = default;

std::unique_ptr<Subscription> Telemetry::Subscribe(SubscriptionOptions options) {
  return std::make_unique<Subscription>(hub_.get(), std::move(options));
}

v1::HostHistory Telemetry::ReadHistory(const v1::GetHostHistoryRequest& request) const {
  if (history_) return history_->Read(request);
  v1::HostHistory none;
  none.add_notes(
      "This host keeps no history. Start its agent, or `warpline up`, with `--gpu-history 24h`.");
  return none;
}

}  // namespace warpline::agent
