#include "server/runs/fleet.h"

#include <algorithm>
#include <set>

#include "common/agent_features.h"
#include "common/clock.h"
#include "common/log.h"
#include "server/store/list_those.h"

namespace warpline::server {
namespace {

constexpr std::chrono::seconds kCheckTimeout{45};
constexpr ListRange kHostsToSuggest = {.max_items = 8, .max_bytes = SIZE_MAX};
constexpr int64_t kSavePeriodNs = 2 * kSecond;

// Whether a watcher wants to hear of it at once. Counts and times can wait for its next call.
bool HasNews(const v1::Heartbeat& before, const v1::Heartbeat& now) {
  return std::any_of(now.progress().begin(), now.progress().end(), [&](const auto& entry) {
    const auto known = before.progress().find(entry.first);
    return known == before.progress().end() || known->second.phase() != entry.second.phase() ||
           known->second.warnings_size() != entry.second.warnings_size();
  });
}

Status AgentIsTooOld(const v1::Host& host, const char* deed) {
  return Error(Code::kFailedPrecondition, "the agent on {} (version {}) cannot {}; upgrade it",
               host.name(), host.agent_version(), deed);
}

}  // namespace

Fleet::Agent* Fleet::Connected(const std::string& host) {
  const auto found = agents_.find(host);
  return found != agents_.end() ? &found->second : nullptr;
}

Fleet::~Fleet() { Save().Ignore(); }

const v1::Host* Fleet::Unsaved(const std::string& host) {
  if (const Agent* agent = Connected(host)) return &agent->host;
  const auto found = unsaved_.find(host);
  return found != unsaved_.end() ? &found->second : nullptr;
}

void Fleet::MarkUnsaved(v1::Host host) {
  host.set_online(false);
  if (catalog_ != nullptr) unsaved_[host.name()].Swap(&host);
}

Status Fleet::Save() {
  std::vector<v1::Host> hosts;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [name, host] : unsaved_) hosts.push_back(host);
  }
  if (hosts.empty()) return {};
  RETURN_IF_ERROR(catalog_->UpdateHosts(hosts));
  const std::lock_guard lock(mutex_);
  for (const v1::Host& saved : hosts) {
    const auto found = unsaved_.find(saved.name());
    if (found != unsaved_.end() && found->second.last_seen_unix_ns() == saved.last_seen_unix_ns()) {
      unsaved_.erase(found);
    }
  }
  return {};
}

Status Fleet::SaveSoon() {
  if (MonotonicNs() < next_save_ns_) return {};
  RETURN_IF_ERROR(Save());
  next_save_ns_ = MonotonicNs() + kSavePeriodNs;
  return {};
}

Status Fleet::Add(const std::string& host) {
  if (catalog_ == nullptr || catalog_->GetHost(host).ok()) return {};
  v1::Host entry;
  entry.set_name(host);
  return catalog_->AddHost(entry);
}

Status Fleet::Remove(const std::string& host) {
  {
    const std::lock_guard lock(mutex_);
    if (const Agent* agent = Connected(host)) {
      agent->line->Close({Code::kUnauthenticated, "an admin removed this host"});
      Drop(host);
    }
    unsaved_.erase(host);
  }
  return catalog_ != nullptr ? catalog_->DeleteHost(host) : Status();
}

Status Fleet::Connect(const std::string& host, const v1::Hello& hello, AgentLine* line) {
  RETURN_IF_ERROR(ValidateHostLabels(hello.labels()));
  RETURN_IF_ERROR(Add(host));
  const std::lock_guard lock(mutex_);
  const Agent* old = Connected(host);
  if (old != nullptr && old->capacity.spool != hello.spool_id()) {
    return Error(Code::kAlreadyExists, "another agent is already connected as {}", host);
  }
  Agent agent = {.line = line, .capacity = {hello.spool_id(), std::max(1U, hello.slots())}};
  agent.features = {hello.features().begin(), hello.features().end()};
  agent.host.set_name(host);
  agent.host.set_online(true);
  agent.host.set_last_seen_unix_ns(UnixNs());
  agent.host.set_agent_version(hello.version());
  agent.host.set_policy(hello.policy());
  *agent.host.mutable_labels() = hello.labels();
  agent.host.set_max_sent_bytes(hello.max_sent_bytes());
  *agent.host.mutable_info() = hello.info();
  MarkUnsaved(agent.host);

  // The same agent has dialled again before its old connection was seen to be dead.
  if (old != nullptr) old->line->Close({Code::kAborted, "a newer connection replaced this one"});
  agents_[host] = std::move(agent);
  v1::Order welcome;
  welcome.mutable_welcome()->set_host(host);
  line->Send(welcome);
  Log(LogLevel::kInfo, "host {} connected", host);
  changed_->Of(host).Notify();
  return {};
}

void Fleet::Drop(const std::string& host) {
  const auto dropped = agents_.extract(host);
  MarkUnsaved(dropped.mapped().host);
  Log(LogLevel::kInfo, "host {} disconnected", host);
  changed_->Of(host).Notify();
}

std::vector<std::string> Fleet::TokensInUse() {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> ids;
  ids.reserve(agents_.size());
  for (const auto& [host, agent] : agents_) ids.push_back(agent.line->TokenId());
  return ids;
}

void Fleet::EvictTokens(const std::vector<std::string>& ids) {
  if (ids.empty()) return;
  const std::set<std::string> revoked(ids.begin(), ids.end());
  const std::lock_guard lock(mutex_);
  for (auto next = agents_.begin(); next != agents_.end();) {
    const auto& [host, agent] = *next++;
    if (!revoked.contains(agent.line->TokenId())) continue;
    agent.line->Close({Code::kUnauthenticated, "this agent's token was revoked"});
    Drop(host);
  }
}

void Fleet::Disconnect(const std::string& host, const AgentLine* line) {
  const std::lock_guard lock(mutex_);
  const Agent* agent = Connected(host);
  if (agent != nullptr && agent->line == line) Drop(host);
}

void Fleet::CloseAll(const Status& reason) {
  const std::lock_guard lock(mutex_);
  for (const auto& [host, agent] : agents_) agent.line->Close(reason);
}

size_t Fleet::CountConnected() {
  const std::lock_guard lock(mutex_);
  return agents_.size();
}

void Fleet::OnHeartbeat(const std::string& host, const v1::Heartbeat& heartbeat) {
  const std::lock_guard lock(mutex_);
  Agent* agent = Connected(host);
  if (agent == nullptr) return;
  agent->host.set_last_seen_unix_ns(UnixNs());
  if (HasNews(agent->heartbeat, heartbeat)) changed_->Of(host).Notify();
  agent->heartbeat = heartbeat;
}

void Fleet::OnCheckResult(const std::string& host, const v1::CheckResult& result) {
  const std::lock_guard lock(mutex_);
  Agent* agent = Connected(host);
  if (agent == nullptr || !agent->checks.contains(result.request())) return;
  agent->checks[result.request()] = result;
  if (result.has_info()) *agent->host.mutable_info() = result.info();
  changed_->Of(host).Notify();
}

Result<Listed<v1::Host>> Fleet::List(const ListRange& range, const Confinement& within) {
  Listed<v1::Host> listed;
  if (catalog_ != nullptr) {
    ASSIGN_OR_RETURN(listed, catalog_->ListHosts(range, within));
  }
  const std::lock_guard lock(mutex_);
  for (v1::Host& host : listed.items) {
    if (const v1::Host* newer = Unsaved(host.name())) host = *newer;
  }
  if (catalog_ != nullptr) return listed;
  for (const auto& [name, agent] : agents_) {
    if (within.CoversHost(name)) listed.items.push_back(agent.host);
  }
  return listed;
}

Result<Listed<v1::Host>> Fleet::Select(const HostLabels& selector, const ListRange& range,
                                       const Confinement& within) {
  RETURN_IF_ERROR(ValidateHostLabels(selector));
  return ListThose<v1::Host>(
      range, [&](const ListRange& rest) { return List(rest, within); },
      [&](const v1::Host& host) { return MatchesSelector(host.labels(), selector); });
}

Result<v1::Host> Fleet::Find(const std::string& name, const Confinement& within) {
  if (within.CoversHost(name)) {
    std::unique_lock lock(mutex_);
    if (const v1::Host* host = Unsaved(name)) return *host;
    lock.unlock();
    if (catalog_ != nullptr) {
      Result<v1::Host> stored = catalog_->GetHost(name);
      if (stored.status().code() != Code::kNotFound) return stored;
    }
  }
  ASSIGN_OR_RETURN(const Listed<v1::Host> some, List(kHostsToSuggest, within));
  if (name.empty() && some.items.size() == 1) return some.items.front();

  std::vector<std::string> names;
  for (const v1::Host& host : some.items) names.push_back(host.name());
  if (some.next != 0) names.emplace_back("...");
  std::string known = "the server knows " + Join(names, ", ");
  if (within.IsPlaced()) {
    known = names.empty() ? "the token covers no host" : "the token covers " + Join(names, ", ");
  } else if (names.empty()) {
    known = "no host has joined yet; see `warpline hosts add`";
  }
  if (name.empty()) return Error(Code::kInvalidArgument, "choose a host with --host; {}", known);
  return Error(Code::kNotFound, "there is no host '{}'; {}", name, known);
}

Status Fleet::Pose(const std::string& host, uint64_t request, const v1::Order& order) {
  const std::lock_guard lock(mutex_);
  Agent* agent = Connected(host);
  if (agent == nullptr) return Error(Code::kFailedPrecondition, "{} is offline", host);
  if (order.has_metrics() && !agent->features.contains(kCountersFeature)) {
    return AgentIsTooOld(agent->host, "list metrics");
  }
  if (order.has_processes_request() && !agent->features.contains(kAttachFeature)) {
    return AgentIsTooOld(agent->host, "list processes");
  }
  if (order.has_history() && !agent->features.contains(kGpuMetricsFeature)) {
    return AgentIsTooOld(agent->host, "keep a history");
  }
  agent->checks[request].reset();
  agent->line->Send(order);
  return {};
}

Result<v1::CheckResult> Fleet::AwaitAnswer(const std::string& host, uint64_t request,
                                           std::chrono::nanoseconds timeout) {
  changed_->Of(host).WaitUntil(timeout, [&] {
    const std::lock_guard lock(mutex_);
    const Agent* agent = Connected(host);
    return agent == nullptr || !agent->checks.contains(request) || agent->checks.at(request);
  });

  const std::lock_guard lock(mutex_);
  std::optional<v1::CheckResult> result;
  if (Agent* agent = Connected(host)) {
    if (auto entry = agent->checks.extract(request)) result = std::move(entry.mapped());
  }
  if (!result) return Error(Code::kAborted, "{} did not answer", host);
  if (!result->error().empty()) return Error(Code::kAborted, "{}: {}", host, result->error());
  return *std::move(result);
}

Result<v1::CheckResult> Fleet::Ask(const std::string& host, uint64_t request,
                                   const v1::Order& order) {
  RETURN_IF_ERROR(Pose(host, request, order));
  return AwaitAnswer(host, request, kCheckTimeout);
}

Result<v1::HostInfo> Fleet::Check(const std::string& host) {
  v1::Order order;
  order.set_check_request(++last_check_);
  ASSIGN_OR_RETURN(const v1::CheckResult result, Ask(host, order.check_request(), order));
  return result.info();
}

Result<v1::MetricCatalog> Fleet::ListMetrics(const std::string& host,
                                             const v1::MetricsOrder& order) {
  v1::Order numbered;
  *numbered.mutable_metrics() = order;
  numbered.mutable_metrics()->set_request(++last_check_);
  ASSIGN_OR_RETURN(v1::CheckResult result, Ask(host, numbered.metrics().request(), numbered));
  return std::move(*result.mutable_metrics());
}

Result<v1::HostHistory> Fleet::GetHistory(const std::string& host,
                                          const v1::GetHostHistoryRequest& request) {
  v1::Order order;
  *order.mutable_history()->mutable_what() = request;
  order.mutable_history()->set_request(++last_check_);
  ASSIGN_OR_RETURN(v1::CheckResult result, Ask(host, order.history().request(), order));
  return std::move(*result.mutable_history());
}

Status Fleet::CheckFeatures(const std::string& host, const v1::RunSpec& spec) {
  const std::lock_guard lock(mutex_);
  const Agent* agent = Connected(host);
  if (agent == nullptr) return {};
  if (spec.has_attach() && !agent->features.contains(kAttachFeature)) {
    return AgentIsTooOld(agent->host, "attach to running processes");
  }
  if ((spec.backtrace() || !spec.cpu_counters().empty() ||
       std::count(spec.trace().begin(), spec.trace().end(), "osrt") > 0) &&
      !agent->features.contains(kCpuFeature)) {
    return AgentIsTooOld(agent->host, "record backtraces, CPU counters or OS calls");
  }
  if (spec.has_counters() && !agent->features.contains(kCountersFeature)) {
    return AgentIsTooOld(agent->host, "measure kernels with counters");
  }
  if (spec.start_server_ns() != 0 && !agent->features.contains(kClockFeature)) {
    return AgentIsTooOld(agent->host, "record together with other hosts");
  }
  if (!spec.sent().empty() && !agent->features.contains(kSentFeature)) {
    return AgentIsTooOld(agent->host, "receive files");
  }
  if ((spec.gpu_metrics() || spec.gpu_metrics_hz() > 0) &&
      !agent->features.contains(kGpuMetricsFeature)) {
    return AgentIsTooOld(agent->host, "sample GPU metrics");
  }
  if (spec.has_watch() && !agent->features.contains(kWatchFeature)) {
    return AgentIsTooOld(agent->host, "watch");
  }
  return {};
}

std::optional<Fleet::Capacity> Fleet::CapacityOf(const std::string& host) {
  const std::lock_guard lock(mutex_);
  const Agent* agent = Connected(host);
  return agent != nullptr ? std::optional(agent->capacity) : std::nullopt;
}

void Fleet::Send(const std::string& host, const v1::Order& order) {
  const std::lock_guard lock(mutex_);
  if (const Agent* agent = Connected(host)) agent->line->Send(order);
}

std::map<std::string, google::protobuf::Map<std::string, v1::WatchState>> Fleet::WatchStates() {
  const std::lock_guard lock(mutex_);
  std::map<std::string, google::protobuf::Map<std::string, v1::WatchState>> states;
  for (const auto& [host, agent] : agents_) states[host] = agent.heartbeat.watches();
  return states;
}

void Fleet::AddLiveState(v1::Run* run) {
  const std::lock_guard lock(mutex_);
  const Agent* agent = Connected(run->host());
  run->set_host_online(agent != nullptr);
  if (agent == nullptr || run->state() != v1::RUN_STATE_RUNNING) return;
  const auto& progress = agent->heartbeat.progress();
  if (const auto found = progress.find(run->id()); found != progress.end()) {
    *run->mutable_progress() = found->second;
  }
}

}  // namespace warpline::server
