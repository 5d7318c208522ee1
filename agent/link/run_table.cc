#include "agent/link/run_table.h"

#include <set>

#include "common/log.h"

namespace warpline::agent {

void RunTable::Start(const v1::StartOrder& order, const std::string& host) {
  const std::lock_guard lock(mutex_);
  const std::string& id = order.run();
  if (ending_ || entries_.contains(id)) return;
  const Status added = spool_->Add(id);
  if (added.code() == Code::kAlreadyExists || added.code() == Code::kInvalidArgument) return;

  Entry& entry = entries_[id];
  if (!added.ok()) {
    entry.outcome.emplace().set_error(ToUtf8(added.message()));
    setting_.changed->Notify();
    return;
  }
  Log(LogLevel::kInfo, "run {}: {}", id, Join(order.spec().command(), " "));
  entry.run =
      std::make_unique<Run>(setting_, host, order.spec(), spool_->PathOf(id, v1::RUN_FILE_REPORT),
                            spool_->PathOf(id, v1::RUN_FILE_OUTPUT));
  entry.thread = std::thread(&RunTable::Execute, this, id, entry.run.get());
}

void RunTable::Execute(const std::string& id, Run* run) {
  const v1::RunOutcome outcome = run->Execute();
  Log(LogLevel::kInfo, "run {}: {}", id, outcome.error().empty() ? "ended" : outcome.error());
  const std::lock_guard lock(mutex_);
  if (const Status status = spool_->SetOutcome(id, outcome); !status.ok()) {
    Log(LogLevel::kWarning, "run {}: {}", id, status.message());
  }
  entries_[id].outcome = outcome;
  setting_.changed->Notify();
}

void RunTable::With(const std::string& run, const std::function<void(Run&)>& action) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(run);
  if (found != entries_.end() && found->second.run) action(*found->second.run);
}

void RunTable::EndAll() {
  std::vector<std::thread> threads;
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
    for (auto& [id, entry] : entries_) {
      if (!entry.thread.joinable()) continue;
      entry.run->Cancel();
      threads.push_back(std::move(entry.thread));
    }
  }
  for (std::thread& thread : threads) thread.join();
}

std::vector<std::string> RunTable::Pending() const {
  const std::lock_guard lock(mutex_);
  const std::vector<std::string> spooled = spool_->Runs();
  std::set<std::string> runs(spooled.begin(), spooled.end());
  for (const auto& [id, entry] : entries_) runs.insert(id);
  return {runs.begin(), runs.end()};
}

std::optional<v1::RunOutcome> RunTable::Outcome(const std::string& run) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(run);
  return found != entries_.end() ? found->second.outcome : spool_->Outcome(run);
}

v1::Heartbeat RunTable::Heartbeat() const {
  const std::lock_guard lock(mutex_);
  v1::Heartbeat heartbeat;
  for (const auto& [id, entry] : entries_) {
    if (entry.run) (*heartbeat.mutable_progress())[id] = entry.run->Progress();
  }
  return heartbeat;
}

void RunTable::Forget(const std::string& run) {
  const std::lock_guard lock(mutex_);
  // A run that has an outcome no longer needs the lock, so joining it here is safe.
  if (auto entry = entries_.extract(run); entry && entry.mapped().thread.joinable()) {
    entry.mapped().thread.join();
  }
  setting_.changed->Notify();
}

}  // namespace warpline::agent
