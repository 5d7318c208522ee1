#include "agent/watch/standing_watches.h"

#include <algorithm>

#include "agent/watch/attached_watch.h"
#include "common/log.h"

namespace warpline::agent {
namespace {

void KeepWatch(Run* run, const std::string& id) {
  const LogFields fields({{"watch", id}});
  const v1::RunOutcome outcome = run->Execute();
  Log(LogLevel::kInfo, "watch {}: {}", id, outcome.error().empty() ? "ended" : outcome.error());
  if (outcome.error().empty()) return;
  v1::WatchState state = run->Progress().watch();
  state.set_problem(outcome.error());
  run->SetWatchState(state);
}

}  // namespace

void StandingWatches::Obey(const v1::WatchOrder& order) {
  const std::lock_guard lock(mutex_);
  if (ended_) return;
  std::erase_if(leaving_, [](const std::unique_ptr<Entry>& entry) {
    return entry->thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  std::map<std::string, Entry> unwanted = std::exchange(entries_, {});
  for (const v1::Watch& watch : order.watches()) {
    entries_.insert(unwanted.extract(watch.id()));
    Entry& entry = entries_[watch.id()];
    if (entry.run) continue;
    Log(LogLevel::kInfo, "watch {}: {}", watch.id(), watch.rule());
    entry.run = NewStandingWatch(*setting_, watch);
    entry.run->SetWatchState(watch.state());
    entry.thread = std::async(std::launch::async, KeepWatch, entry.run.get(), watch.id());
  }
  for (auto& [id, entry] : unwanted) {
    entry.run->Cancel();
    leaving_.push_back(std::make_unique<Entry>(std::move(entry)));
  }
  setting_->changed->Notify();
}

void StandingWatches::AddStates(v1::Heartbeat* heartbeat) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, entry] : entries_) {
    (*heartbeat->mutable_watches())[id] = entry.run->Progress().watch();
  }
}

void StandingWatches::EndAll() {
  // Declared before the lock, so that it waits for them without it.
  std::vector<std::unique_ptr<Entry>> leaving;
  const std::lock_guard lock(mutex_);
  ended_ = true;
  leaving.swap(leaving_);
  for (auto& [id, entry] : std::exchange(entries_, {})) {
    entry.run->Cancel();
    leaving.push_back(std::make_unique<Entry>(std::move(entry)));
  }
}

}  // namespace warpline::agent
