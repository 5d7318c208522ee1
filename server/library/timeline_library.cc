#include "server/library/timeline_library.h"

#include <malloc.h>

#include "common/log.h"
#include "common/token.h"
#include "server/timeline/build.h"

namespace warpline::server {
namespace {

constexpr size_t kOpenIndexes = 8;
constexpr std::chrono::seconds kIndexPatience{10};
constexpr std::chrono::milliseconds kIndexLockPeriod{50};

Status IndexAbandoned() { return {Code::kUnavailable, "the timeline's index was abandoned"}; }

}  // namespace

TimelineLibrary::TimelineLibrary(Catalog* catalog, BlobStore* blobs, ReportLibrary* reports,
                                 bool eager)
    : catalog_(catalog), blobs_(blobs), reports_(reports) {
  reports->Observe({.on_ingested =
                        [this, eager](const std::string& id) {
                          if (eager) Enqueue(id, false);
                        },
                    .on_deleted = [this](const std::string& id) { Forget(id); }});
}

TimelineLibrary::~TimelineLibrary() {
  Close();
  if (worker_.joinable()) worker_.join();
}

void TimelineLibrary::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.Notify();
}

Result<TimelineLibrary::State> TimelineLibrary::Poll(const std::string& reference,
                                                     std::chrono::nanoseconds patience) {
  ASSIGN_OR_RETURN(const v1::Report report, catalog_->FindReport(reference));
  const std::string& id = report.id();
  if (auto index = Recall(id)) return State{index, 1};
  if (const auto stored = OpenStored(id); stored.ok()) {
    Remember(id, *stored);
    return State{*stored, 1};
  }
  const std::shared_ptr<Job> job = Enqueue(id, true);
  changed_.WaitUntil(patience, [&] { return job->ended || closed_; });
  if (!job->ended) return closed_ ? Result<State>(IndexAbandoned()) : State{nullptr, job->progress};
  if (job->outcome->ok()) return State{**job->outcome, 1};
  // The next call tries again: the disk may have room by then.
  const std::lock_guard lock(mutex_);
  if (const auto found = jobs_.find(id); found != jobs_.end() && found->second == job) {
    jobs_.erase(found);
  }
  return job->outcome->status();
}

Result<std::shared_ptr<const TimelineIndex>> TimelineLibrary::Open(const std::string& reference) {
  ASSIGN_OR_RETURN(State state, Poll(reference, kIndexPatience));
  if (state.index != nullptr) return std::move(state.index);
  return Status(Code::kUnavailable, "the timeline is still being indexed; try again shortly");
}

std::shared_ptr<const TimelineIndex> TimelineLibrary::Recall(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::find_if(open_.begin(), open_.end(), [&](const auto& one) { return one.first == id; });
  if (found == open_.end()) return nullptr;
  open_.splice(open_.begin(), open_, found);
  return found->second;
}

void TimelineLibrary::Remember(const std::string& id, std::shared_ptr<const TimelineIndex> index) {
  const std::lock_guard lock(mutex_);
  // A mapping would keep the disk space of a deleted report's index.
  if (!Exists(blobs_->PathOf(BlobStore::Kind::kReport, id))) return;
  open_.remove_if([&](const auto& one) { return one.first == id; });
  open_.emplace_front(id, std::move(index));
  if (open_.size() > kOpenIndexes) open_.pop_back();
}

void TimelineLibrary::Forget(const std::string& id) {
  const std::lock_guard lock(mutex_);
  open_.remove_if([&](const auto& one) { return one.first == id; });
  if (const auto job = jobs_.extract(id)) job.mapped()->cancelled = true;
}

std::string TimelineLibrary::PathOf(const std::string& id) const {
  return blobs_->PathOf(BlobStore::Kind::kIndex, id) + "/timeline";
}

Result<std::shared_ptr<const TimelineIndex>> TimelineLibrary::OpenStored(
    const std::string& id) const {
  return TimelineIndex::Open(PathOf(id), blobs_->Size(BlobStore::Kind::kReport, id));
}

std::shared_ptr<TimelineLibrary::Job> TimelineLibrary::Enqueue(const std::string& id,
                                                               bool awaited) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Job>& job = jobs_[id];
  if (job == nullptr) {
    job = std::make_shared<Job>();
    job->id = id;
    queue_.push_back(job);
  }
  // A person is waiting for this one, and nobody for those that were only imported.
  if (awaited && !job->awaited.exchange(true)) {
    std::stable_partition(queue_.begin(), queue_.end(),
                          [](const auto& one) { return one->awaited.load(); });
  }
  if (!worker_.joinable() && !closed_) worker_ = std::thread([this] { Work(); });
  changed_.Notify();
  return job;
}

void TimelineLibrary::Work() {
  while (!closed_) {
    std::shared_ptr<Job> job;
    changed_.WaitUntil(std::chrono::hours(1), [&] {
      const std::lock_guard lock(mutex_);
      if (queue_.empty()) return closed_.load();
      job = std::move(queue_.front());
      queue_.pop_front();
      return true;
    });
    if (job != nullptr) Finish(job.get(), Build(job.get()));
  }
}

void TimelineLibrary::Finish(Job* job, Result<std::shared_ptr<const TimelineIndex>> outcome) {
  if (outcome.ok() && job->awaited) Remember(job->id, *outcome);
  if (!outcome.ok() && !job->cancelled && !closed_) {
    Log(LogLevel::kWarning, "cannot index report {}: {}", job->id, outcome.status().message());
  }
  {
    const std::lock_guard lock(mutex_);
    if (!job->cancelled && (outcome.ok() || !job->awaited)) jobs_.erase(job->id);
    job->outcome = std::move(outcome);
    job->ended = true;
  }
  changed_.Notify();
  malloc_trim(0);
}

Result<std::shared_ptr<const TimelineIndex>> TimelineLibrary::Build(Job* job) {
  const std::string& id = job->id;
  const auto wanted = [&] { return !job->cancelled && !closed_; };
  ASSIGN_OR_RETURN(const File report,
                   File::Open(blobs_->PathOf(BlobStore::Kind::kReport, id), O_RDONLY));
  // Servers that share the directory take turns, and all but the first find the work done.
  while (!report.TryLock()) {
    if (changed_.WaitUntil(kIndexLockPeriod, [&] { return !wanted(); })) return IndexAbandoned();
  }
  if (auto stored = OpenStored(id); stored.ok()) return stored;

  // This also clears away what a server left when it was killed.
  const std::string directory = blobs_->PathOf(BlobStore::Kind::kIndex, id);
  RemoveTree(directory);
  RETURN_IF_ERROR(MakeDirectories(directory));
  const std::string partial = Format("{}/{}.partial", directory, NewId());
  const IndexOptions options = {.load_trace = [&] { return reports_->Open(id); },
                                .on_progress =
                                    [&](double share) {
                                      job->progress = share;
                                      return wanted() ? Status() : IndexAbandoned();
                                    }};
  Status status = BuildIndex(report, partial, options);
  if (status.ok()) status = RenameDurably(partial, PathOf(id));
  if (!Exists(report.path())) status = {Code::kNotFound, "the report has been deleted"};
  if (status.ok()) return OpenStored(id);
  RemoveTree(directory);
  return status;
}

}  // namespace warpline::server
