#include "agent/cpu/thread_tally.h"

#include <algorithm>

namespace warpline::agent {

void ThreadTally::Add(const PerfEvents& events, const PerfRecord::Count& count) {
  const auto counter = events.counter_of_id().find(count.event_id);
  if (counter == events.counter_of_id().end()) return;
  sums_.resize(events.sources().size());
  Sum& sum = sums_[counter->second];
  sum.cpus += count.all_cpus ? events.cpu_count() : 1;
  sum.value += count.value;
  // Each CPU's event is enabled wherever the thread runs, and runs only while it is on that CPU.
  sum.enabled_ns = std::max(sum.enabled_ns, count.enabled_ns);
  sum.running_ns += count.running_ns;
}

std::vector<Observation::Count> ThreadTally::Totals(const PerfEvents& events,
                                                    const ThreadLabel& thread, bool lossy) const {
  using Source = PerfEvents::Source;
  std::vector<Observation::Count> totals;
  for (const Source source : events.sources()) {
    const Sum sum = sums_.empty() ? Sum() : sums_[totals.size()];
    Observation::Count total = {.thread = thread, .counter = totals.size()};
    const bool shared = source == Source::kHardware && sum.running_ns < sum.enabled_ns / 100 * 99;
    if (source == Source::kSwitches || source == Source::kMigrations) {
      total.value = source == Source::kSwitches ? switches_ : migrations_;
      total.estimated = lossy;
    } else if (sum.cpus == events.cpu_count() && !shared) {
      total.value = sum.value;
    } else if (sum.cpus == events.cpu_count() && sum.running_ns > 0) {
      const double scale =
          static_cast<double>(sum.enabled_ns) / static_cast<double>(sum.running_ns);
      total.value = static_cast<uint64_t>(static_cast<double>(sum.value) * scale);
      total.estimated = true;
    }
    totals.push_back(total);
  }
  return totals;
}

}  // namespace warpline::agent
