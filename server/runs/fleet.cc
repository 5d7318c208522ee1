#include "server/runs/fleet.h"

#include "common/clock.h"
#include "common/log.h"

namespace warpline::server {
namespace {

constexpr std::chrono::seconds kCheckTimeout{45};
constexpr ListRange kHostsToSuggest = {.max_items = 8, .max_bytes = SIZE_MAX};

}  // namespace

Fleet::Agent* Fleet::Connected(const std::string& host) {
  const auto found = agents_.find(host);
  return found != agents_.end() ? &found->second : nullptr;
}

Status Fleet::Store(v1::Host host) {
  host.set_online(false);
  return catalog_ != nullptr ? catalog_->PutHost(host) : Status();
}

Status Fleet::Add(const std::string& host) {
  const std::lock_guard lock(mutex_);
  if (catalog_ == nullptr || catalog_->GetHost(host).ok()) return {};
  v1::Host entry;
  entry.set_name(host);
  return Store(entry);
}

Status Fleet::Connect(const std::string& host, const v1::Hello& hello, AgentLine* line) {
  const std::lock_guard lock(mutex_);
  const Agent* old = Connected(host);
  if (old != nullptr && old->capacity.spool != hello.spool_id()) {
    return Error(Code::kAlreadyExists, "another agent is already connected as {}", host);
  }
  Agent agent = {.line = line, .capacity = {hello.spool_id(), std::max(1U, hello.slots())}};
  agent.host.set_name(host);
  agent.host.set_online(true);
  agent.host.set_last_seen_unix_ns(UnixNs());
  agent.host.set_agent_version(hello.version());
  agent.host.set_policy(hello.policy());
  *agent.host.mutable_info() = hello.info();
  RETURN_IF_ERROR(Store(agent.host));

  // The same agent has dialled again before its old connection was seen to be dead.
  if (old != nullptr) old->line->Close({Code::kAborted, "a newer connection replaced this one"});
  agents_[host] = std::move(agent);
  v1::Order welcome;
  welcome.mutable_welcome()->set_host(host);
  line->Send(welcome);
  Log(LogLevel::kInfo, "host {} connected", host);
  changed_->Notify();
  return {};
}

void Fleet::Disconnect(const std::string& host, const AgentLine* line) {
  const std::lock_guard lock(mutex_);
  const Agent* agent = Connected(host);
  if (agent == nullptr || agent->line != line) return;
  Store(agent->host).Ignore();
  agents_.erase(host);
  Log(LogLevel::kInfo, "host {} disconnected", host);
  changed_->Notify();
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
  agent->heartbeat = heartbeat;
  if (!heartbeat.progress().empty()) changed_->Notify();
}

void Fleet::OnCheckResult(const std::string& host, const v1::CheckResult& result) {
  const std::lock_guard lock(mutex_);
  Agent* agent = Connected(host);
  if (agent == nullptr || !agent->checks.contains(result.request())) return;
  agent->checks[result.request()] = result;
  if (result.has_info()) *agent->host.mutable_info() = result.info();
  changed_->Notify();
}

Result<Listed<v1::Host>> Fleet::List(const ListRange& range) {
  const std::lock_guard lock(mutex_);
  Listed<v1::Host> listed;
  if (catalog_ == nullptr) {
    for (const auto& [name, agent] : agents_) listed.items.push_back(agent.host);
    return listed;
  }
  ASSIGN_OR_RETURN(listed, catalog_->ListHosts(range));
  for (v1::Host& host : listed.items) {
    if (const Agent* agent = Connected(host.name())) host = agent->host;
  }
  return listed;
}

Result<v1::Host> Fleet::Find(const std::string& name) {
  {
    const std::lock_guard lock(mutex_);
    if (const Agent* agent = Connected(name)) return agent->host;
  }
  if (catalog_ != nullptr) {
    Result<v1::Host> stored = catalog_->GetHost(name);
    if (stored.status().code() != Code::kNotFound) return stored;
  }
  ASSIGN_OR_RETURN(const Listed<v1::Host> some, List(kHostsToSuggest));
  if (name.empty() && some.items.size() == 1) return some.items.front();

  std::vector<std::string> names;
  for (const v1::Host& host : some.items) names.push_back(host.name());
  if (some.next != 0) names.emplace_back("...");
  const std::string known = names.empty() ? "no host has joined yet; see `warpline hosts add`"
                                          : "the server knows " + Join(names, ", ");
  if (name.empty()) return Error(Code::kInvalidArgument, "choose a host with --host; {}", known);
  return Error(Code::kNotFound, "there is no host '{}'; {}", name, known);
}

Result<v1::HostInfo> Fleet::Check(const std::string& name) {
  ASSIGN_OR_RETURN(const v1::Host host, Find(name));
  v1::Order order;
  {
    const std::lock_guard lock(mutex_);
    Agent* agent = Connected(host.name());
    if (agent == nullptr) return Error(Code::kFailedPrecondition, "{} is offline", host.name());
    order.set_check_request(++last_check_);
    agent->checks[order.check_request()].reset();
    agent->line->Send(order);
  }
  changed_->WaitUntil(kCheckTimeout, [&] {
    const std::lock_guard lock(mutex_);
    const Agent* agent = Connected(host.name());
    return agent == nullptr || !agent->checks.contains(order.check_request()) ||
           agent->checks.at(order.check_request());
  });

  const std::lock_guard lock(mutex_);
  std::optional<v1::CheckResult> result;
  if (Agent* agent = Connected(host.name())) {
    if (auto entry = agent->checks.extract(order.check_request())) result = entry.mapped();
  }
  if (!result) return Error(Code::kAborted, "{} did not answer", host.name());
  if (!result->error().empty())
    return Error(Code::kAborted, "{}: {}", host.name(), result->error());
  return result->info();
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
