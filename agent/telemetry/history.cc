#include "agent/telemetry/history.h"

#include "common/clock.h"
#include "common/text.h"
#include "common/units.h"

namespace warpline::agent {
namespace {

constexpr uint32_t kHistoryHz = 10;
constexpr std::chrono::seconds kCollectPeriod{1};

}  // namespace

History::History(SamplerHub* hub, int64_t kept_ns)
    : hub_(hub),
      subscription_(hub, {.hz = kHistoryHz}),
      store_(kept_ns, MonotonicNs()),
      thread_([this] {
        while (!stop_.WaitUntil(kCollectPeriod, [this] { return stopping_.load(); })) {
          const std::lock_guard lock(mutex_);
          Collect();
        }
      }) {}

History::~History() {
  stopping_ = true;
  stop_.Notify();
  thread_.join();
}

void History::Collect() {
  const ReadingBatch batch = subscription_.Take();
  store_.Add(batch);
  const int64_t now_ns = UnixNs();
  for (const std::string& problem : batch.warnings) problems_[problem] = now_ns;
  for (const std::string& problem : hub_->Problems()) problems_[problem] = now_ns;
  if (batch.lost > 0) problems_["Some GPU metrics came faster than they were read."] = now_ns;
}

v1::HostHistory History::Read(const v1::GetHostHistoryRequest& request) {
  const std::lock_guard lock(mutex_);
  Collect();
  const int64_t now_ns = UnixNs();
  v1::HostHistory history = store_.Read(request, MonotonicNs(), now_ns);
  const std::set<std::string> current = hub_->Problems();
  for (const std::string& problem : current) history.add_notes(problem);
  for (const auto& [problem, last_ns] : problems_) {
    if (current.contains(problem) || last_ns < history.start_unix_ns()) continue;
    const int64_t ago_ns = std::max(kSecond, (now_ns - last_ns) / kSecond * kSecond);
    history.add_notes(Format("Until {} ago: {}", FormatDuration(ago_ns), problem));
  }
  return history;
}

}  // namespace warpline::agent
