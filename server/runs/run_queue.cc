#include "server/runs/run_queue.h"

#include <algorithm>

#include "common/attach_spec.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/run_state.h"
#include "common/token.h"
#include "server/store/restored_run.h"

namespace warpline::server {
namespace {

constexpr uint32_t kMaxWaitMs = 10'000;
constexpr size_t kMaxOpenRunsOnHost = 1000;

void EndBeforeStart(v1::Run* run) {
  run->set_state(v1::RUN_STATE_CANCELLED);
  run->set_ended_unix_ns(UnixNs());
  run->mutable_outcome()->set_cancelled(true);
}

// What a watcher wants to hear of at once. Counts and times can wait for the next call.
auto Milestones(const v1::Run& run) {
  return std::tuple(run.state(), run.host_online(), run.progress().phase(),
                    run.progress().warnings_size());
}

// Takes up again the runs that a restore closed but that the agent still has, so that each holds
// its slot and can be cancelled.
Status ReopenRestoredRuns(Catalog* catalog, const std::string& owner, const std::string& host,
                          const v1::Hello& hello) {
  const auto reopen = [&](RunRecord& stored) {
    // The agent may have delivered it meanwhile.
    if (!WasClosedByRestore(stored.run)) return Status();
    stored.spool = hello.spool_id();
    stored.run.set_state(v1::RUN_STATE_RUNNING);
    stored.run.clear_ended_unix_ns();
    stored.run.clear_outcome();
    return Status();
  };
  for (const std::string& id : hello.runs()) {
    const Result<RunRecord> record = catalog->GetRun(id);
    if (record.status().code() == Code::kNotFound) continue;
    RETURN_IF_ERROR(record.status());
    if (record->owner == owner && record->run.host() == host && WasClosedByRestore(record->run)) {
      RETURN_IF_ERROR(catalog->UpdateRun(id, reopen).status());
    }
  }
  return {};
}

}  // namespace

bool TakesSlot(const v1::Run& run) { return !run.started_on_host() && !run.spec().has_attach(); }

std::chrono::milliseconds WaitOf(const v1::WatchRunRequest& request) {
  return std::chrono::milliseconds(std::min(request.wait_ms(), kMaxWaitMs));
}

Result<v1::Run> RunQueue::Current(const std::string& run) {
  ASSIGN_OR_RETURN(RunRecord record, parts_.catalog->GetRun(run));
  parts_.fleet->AddLiveState(&record.run);
  // A private server's agent lives as long as it does.
  if (record.owner != owner_ && !record.owner.empty()) record.run.set_host_online(true);
  return std::move(record.run);
}

Status RunQueue::CheckRoom(const std::string& host, bool started_on_host) const {
  ASSIGN_OR_RETURN(const auto open, parts_.catalog->OpenRuns(owner_, host));
  // Apart, so that the host's own users cannot crowd out the server's.
  const size_t count = std::count_if(open.begin(), open.end(), [&](const RunRecord& record) {
    return record.run.started_on_host() == started_on_host;
  });
  if (count < kMaxOpenRunsOnHost) return {};
  return Error(Code::kResourceExhausted, "{} has {} runs {}, which is the limit", host, count,
               started_on_host ? "of its own open" : "waiting");
}

Status RunQueue::Open(const std::string& host, const v1::OpenRunRequest& request,
                      const Witness& witness) {
  const KeyedMutex::Lock lock(&settling_, host);
  ASSIGN_OR_RETURN(const bool taken, parts_.catalog->IsIdTaken(request.run()));
  if (taken) {
    const Result<RunRecord> known = parts_.catalog->GetRun(request.run());
    if (known.ok() && known->run.host() == host && known->run.started_on_host()) return {};
    if (!known.ok() && known.status().code() != Code::kNotFound) return known.status();
    return Error(Code::kPermissionDenied, "the id {} is taken", request.run());
  }
  RETURN_IF_ERROR(CheckRoom(host, true));
  RunRecord record = {.owner = owner_, .spool = request.spool_id()};
  v1::Run& run = record.run;
  run.set_id(request.run());
  run.set_host(host);
  run.set_user(request.user());
  *run.mutable_spec() = request.spec();
  *run.mutable_placement() = request.placement();
  run.set_started_on_host(true);
  run.set_watch(request.watch());
  run.set_state(v1::RUN_STATE_RUNNING);
  const int64_t claimed = request.created_unix_ns();
  run.set_created_unix_ns(claimed > 0 ? std::min(claimed, UnixNs()) : UnixNs());
  RETURN_IF_ERROR(witness(run));
  RETURN_IF_ERROR(parts_.catalog->AddRun(record));
  const LogFields fields({{"run", run.id()}, {"host", run.host()}});
  Log(LogLevel::kInfo, "run {} on {}: started there", run.id(), host);
  return {};
}

Result<v1::Run> RunQueue::Submit(const std::string& host, const v1::RunSpec& spec,
                                 const std::string& user, const Witness& witness) {
  RETURN_IF_ERROR(CheckRoom(host, false));
  RunRecord record = {.owner = owner_};
  v1::Run& run = record.run;
  run.set_id(NewId());
  run.set_host(host);
  run.set_user(user);
  *run.mutable_spec() = spec;
  if (spec.has_attach()) *run.mutable_placement() = PlacementNamedBy(spec.attach());
  run.set_state(v1::RUN_STATE_QUEUED);
  run.set_created_unix_ns(UnixNs());
  Status stored = parts_.files->sent().Take(run);
  if (stored.ok()) stored = witness(run);
  if (stored.ok()) stored = parts_.catalog->AddRun(record);
  if (!stored.ok()) {
    parts_.files->sent().Drop(run);
    return stored;
  }
  const LogFields fields({{"run", run.id()}, {"host", run.host()}});
  Log(LogLevel::kInfo, "run {} on {}: asked for by {}", run.id(), run.host(), user);
  // The run is stored and will start, so the caller must not be told otherwise.
  Dispatch(run.host()).Ignore();
  return Current(run.id());
}

Status RunQueue::Dispatch(const std::string& host) {
  const KeyedMutex::Lock lock(&settling_, host);
  Status status = SendWaitingRuns(host);
  if (status.ok()) return {};
  const std::lock_guard stalled(stalled_mutex_);
  stalled_hosts_.insert(host);
  return status;
}

Status RunQueue::DispatchStalled() {
  std::set<std::string> hosts;
  {
    const std::lock_guard lock(stalled_mutex_);
    hosts.swap(stalled_hosts_);
  }
  Status failure;
  for (const std::string& host : hosts) {
    if (Status status = Dispatch(host); !status.ok()) failure = std::move(status);
  }
  return failure;
}

Status RunQueue::SendWaitingRuns(const std::string& host) {
  const std::optional<Fleet::Capacity> capacity = parts_.fleet->CapacityOf(host);
  if (!capacity) return {};
  ASSIGN_OR_RETURN(const auto open, parts_.catalog->OpenRuns(owner_, host));
  auto running = std::count_if(open.begin(), open.end(), [](const RunRecord& record) {
    return record.run.state() == v1::RUN_STATE_RUNNING && TakesSlot(record.run);
  });
  const auto mark_sent = [&](RunRecord& record) {
    // It may have been cancelled since the list was read.
    if (record.run.state() != v1::RUN_STATE_QUEUED) return Status();
    record.run.set_state(v1::RUN_STATE_RUNNING);
    record.spool = capacity->spool;
    return Status();
  };
  for (const RunRecord& waiting : open) {
    if (running >= capacity->slots && TakesSlot(waiting.run)) continue;
    if (waiting.run.state() != v1::RUN_STATE_QUEUED) continue;
    if (const Status fit = parts_.fleet->CheckFeatures(host, waiting.run.spec()); !fit.ok()) {
      RETURN_IF_ERROR(parts_.files->Abandon(waiting.run.id(), fit.message()));
      continue;
    }
    ASSIGN_OR_RETURN(const RunRecord sent, parts_.catalog->UpdateRun(waiting.run.id(), mark_sent));
    if (sent.ended()) continue;
    v1::Order order;
    order.mutable_start()->set_run(sent.run.id());
    *order.mutable_start()->mutable_spec() = sent.run.spec();
    parts_.fleet->Send(host, order);
    parts_.changed->Of(host).Notify();
    if (TakesSlot(sent.run)) ++running;
  }
  return {};
}

Status RunQueue::Reconcile(const RunRecord& record, const v1::Hello& hello) {
  const std::string& id = record.run.id();
  if (record.run.state() != v1::RUN_STATE_RUNNING ||
      std::find(hello.runs().begin(), hello.runs().end(), id) != hello.runs().end()) {
    return {};
  }
  if (record.run.started_on_host() || record.spool != hello.spool_id() ||
      parts_.files->HasAny(id)) {
    return parts_.files->Abandon(id, "the host's agent came back without its spool");
  }
  const auto requeue = [](RunRecord& stored) {
    if (stored.ended()) return Status();
    stored.spool.clear();
    stored.run.set_state(v1::RUN_STATE_QUEUED);
    if (stored.run.cancel_requested()) EndBeforeStart(&stored.run);
    return Status();
  };
  ASSIGN_OR_RETURN(const RunRecord settled, parts_.catalog->UpdateRun(id, requeue));
  if (settled.ended()) parts_.files->sent().Drop(settled.run);
  return {};
}

Status RunQueue::Connect(const std::string& host, const v1::Hello& hello, AgentLine* line) {
  {
    const KeyedMutex::Lock lock(&settling_, host);
    RETURN_IF_ERROR(parts_.fleet->Connect(host, hello, line));
    RETURN_IF_ERROR(ReopenRestoredRuns(parts_.catalog, owner_, host, hello));
    ASSIGN_OR_RETURN(const auto open, parts_.catalog->OpenRuns(owner_, host));
    for (const RunRecord& record : open) {
      RETURN_IF_ERROR(Reconcile(record, hello));
    }
  }
  // A run that was given up while the host was away may still have its program.
  for (const std::string& id : hello.runs()) {
    const Result<RunRecord> record = parts_.catalog->GetRun(id);
    if (record.ok() && record->ended() && record->run.cancel_requested()) SendCancel(record->run);
  }
  parts_.changed->Of(host).Notify();
  return Dispatch(host);
}

Status RunQueue::RemoveHost(const std::string& host) {
  const KeyedMutex::Lock lock(&settling_, host);
  ASSIGN_OR_RETURN(const auto open, parts_.catalog->OpenRuns(owner_, host));
  for (const RunRecord& record : open) {
    const Status cancelled = Cancel(record.run.id()).status();
    // It may have ended meanwhile.
    if (cancelled.code() != Code::kFailedPrecondition) {
      RETURN_IF_ERROR(cancelled);
    }
    RETURN_IF_ERROR(parts_.files->Abandon(record.run.id(), "its host was removed"));
  }
  return parts_.fleet->Remove(host);
}

void RunQueue::SendCancel(const v1::Run& run) const {
  v1::Order order;
  order.set_cancel_run(run.id());
  parts_.fleet->Send(run.host(), order);
}

Status RunQueue::Kill(const v1::Run& run) const {
  if (!parts_.fleet->CapacityOf(run.host())) {
    return parts_.files->Abandon(run.id(), "it was given up while its host was offline");
  }
  v1::Order order;
  order.set_kill_run(run.id());
  parts_.fleet->Send(run.host(), order);
  return {};
}

Result<v1::Run> RunQueue::Cancel(const std::string& run, bool force) {
  const auto request_cancel = [](RunRecord& record) {
    if (record.ended()) {
      return Error(Code::kFailedPrecondition, "run {} has already ended", record.run.id());
    }
    record.run.set_cancel_requested(true);
    if (record.run.state() == v1::RUN_STATE_QUEUED) EndBeforeStart(&record.run);
    return Status();
  };
  ASSIGN_OR_RETURN(const RunRecord record, parts_.catalog->UpdateRun(run, request_cancel));
  if (record.ended()) {
    parts_.files->sent().Drop(record.run);
  } else {
    SendCancel(record.run);
  }
  if (force && !record.ended() && record.owner == owner_) {
    RETURN_IF_ERROR(Kill(record.run));
  }
  parts_.changed->Of(record.run.host()).Notify();
  return Current(run);
}

Result<v1::WatchRunResponse> RunQueue::Watch(const v1::WatchRunRequest& request) {
  Result<v1::Run> run = Current(request.run());
  RETURN_IF_ERROR(run.status());
  const auto before = Milestones(*run);
  parts_.changed->Of(run->host()).WaitUntil(WaitOf(request), [&] {
    run = Current(request.run());
    return closed_ || !run.ok() || HasEnded(*run) || Milestones(*run) != before ||
           parts_.files->OutputSize(request.run()) > request.output_offset();
  });
  // The run was read first, so if it has ended, the output below is all there is.
  v1::WatchRunResponse response;
  ASSIGN_OR_RETURN(*response.mutable_run(), std::move(run));
  RETURN_IF_ERROR(parts_.files->ReadOutput(request.run(), request.output_offset(), &response));
  return response;
}

Status RunQueue::Attend(const std::function<bool(const std::string& owner)>& is_alive) {
  ASSIGN_OR_RETURN(const auto records, parts_.catalog->RunsNeedingAttention());
  for (const RunRecord& record : records) {
    if (record.owner == owner_) {
      if (record.run.cancel_requested()) SendCancel(record.run);
    } else if (!record.owner.empty() && !is_alive(record.owner)) {
      RETURN_IF_ERROR(
          parts_.files->Abandon(record.run.id(), "its server was killed during the run"));
    }
  }
  RETURN_IF_ERROR(DispatchStalled());
  return parts_.fleet->SaveSoon();
}

void RunQueue::Close() {
  closed_ = true;
  parts_.changed->NotifyAll();
}

}  // namespace warpline::server
