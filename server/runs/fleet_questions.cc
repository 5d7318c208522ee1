// The part of Fleet that asks agents and waits for their answers.

#include "common/clock.h"
#include "server/runs/fleet.h"

namespace warpline::server {
namespace {

constexpr std::chrono::seconds kCheckTimeout{45};
// For all hosts together.
constexpr int64_t kProcessListTimeoutNs = 10 * kSecond;
// Of one agent. Past it the oldest is forgotten.
constexpr size_t kMaxPassedQuestions = 1024;

// 0 unless it is a question.
uint64_t RequestOf(const v1::Order& order) {
  return std::max({order.check_request(), order.processes_request(), order.metrics().request(),
                   order.history().request()});
}

}  // namespace

bool Fleet::Pass(const std::string& host, const v1::Order& order) {
  const std::lock_guard lock(mutex_);
  Agent* agent = Here(host);
  if (agent == nullptr) return false;
  if (const uint64_t request = RequestOf(order); request != 0) {
    if (agent->passed.size() == kMaxPassedQuestions) agent->passed.pop_front();
    agent->passed.push_back(request);
  }
  agent->line->Send(order);
  return true;
}

void Fleet::OnCheckResult(const std::string& host, const v1::CheckResult& result) {
  {
    const std::lock_guard lock(mutex_);
    Agent* agent = Here(host);
    if (agent == nullptr) return;
    const bool was_passed = std::erase(agent->passed, result.request()) > 0;
    // An agent adds unasked the drivers that its hello did not wait for.
    const bool adds_drivers = result.request() == 0;
    if (!was_passed && !adds_drivers && !questions_.contains({host, result.request()})) return;
    if (result.has_info()) {
      *agent->connection->host.mutable_info() = result.info();
      roster_->Publish(*agent->connection, Roster::Change::kHost);
    }
    if (was_passed) return roster_->Reply(host, result);
  }
  OnAnswer(host, result);
}

void Fleet::OnAnswer(const std::string& host, v1::CheckResult result) {
  const std::lock_guard lock(mutex_);
  const auto question = questions_.find({host, result.request()});
  if (question == questions_.end()) return;
  question->second.answer = std::move(result);
  changed_->Of(host).NotifyHere();
}

std::vector<Status> Fleet::Pose(const std::vector<std::string>& hosts, const v1::Order& order) {
  const uint64_t request = RequestOf(order);
  std::vector<Status> posed(hosts.size());
  std::vector<std::string> distant;
  std::unique_lock lock(mutex_);
  for (size_t i = 0; i < hosts.size(); ++i) {
    const std::string& host = hosts[i];
    const Roster::Connection connection = Anywhere(host);
    posed[i] = connection != nullptr ? CheckAgentHeeds(*connection, order)
                                     : Error(Code::kFailedPrecondition, "{} is offline", host);
    if (!posed[i].ok()) continue;
    questions_[{host, request}] = {.connection = connection->number};
    if (const Agent* agent = Here(host); agent != nullptr && agent->connection == connection) {
      agent->line->Send(order);
    } else {
      distant.push_back(host);
    }
  }
  lock.unlock();
  const Status posted = distant.empty() ? Status() : roster_->Post(distant, order);
  if (posted.ok()) return posed;
  lock.lock();
  for (const std::string& host : hosts) questions_.erase({host, request});
  posed.assign(hosts.size(), posted);
  return posed;
}

Result<v1::CheckResult> Fleet::AwaitAnswer(const std::string& host, uint64_t request,
                                           std::chrono::nanoseconds timeout) {
  changed_->Of(host).WaitUntil(timeout, [&] {
    const std::lock_guard lock(mutex_);
    const auto question = questions_.find({host, request});
    const Roster::Connection connection = Anywhere(host);
    return closed_ || question == questions_.end() || question->second.answer ||
           connection == nullptr || connection->number != question->second.connection;
  });

  std::optional<v1::CheckResult> result;
  {
    const std::lock_guard lock(mutex_);
    if (auto entry = questions_.extract({host, request})) result = std::move(entry.mapped().answer);
  }
  if (!result) {
    // The fault may be the catalog's.
    RETURN_IF_ERROR(Refresh());
    return Error(Code::kAborted, "{} did not answer", host);
  }
  if (!result->error().empty()) return Error(Code::kAborted, "{}: {}", host, result->error());
  return *std::move(result);
}

Result<v1::CheckResult> Fleet::Ask(const std::string& host, const v1::Order& order) {
  RETURN_IF_ERROR(Pose({host}, order).front());
  return AwaitAnswer(host, RequestOf(order), kCheckTimeout);
}

Result<v1::HostInfo> Fleet::Check(const std::string& host) {
  v1::Order order;
  order.set_check_request(roster_->NewRequest());
  ASSIGN_OR_RETURN(const v1::CheckResult result, Ask(host, order));
  return result.info();
}

Result<v1::MetricCatalog> Fleet::ListMetrics(const std::string& host,
                                             const v1::MetricsOrder& order) {
  v1::Order numbered;
  *numbered.mutable_metrics() = order;
  numbered.mutable_metrics()->set_request(roster_->NewRequest());
  ASSIGN_OR_RETURN(v1::CheckResult result, Ask(host, numbered));
  return std::move(*result.mutable_metrics());
}

Result<v1::HostHistory> Fleet::GetHistory(const std::string& host,
                                          const v1::GetHostHistoryRequest& request) {
  v1::Order order;
  *order.mutable_history()->mutable_what() = request;
  order.mutable_history()->set_request(roster_->NewRequest());
  ASSIGN_OR_RETURN(v1::CheckResult result, Ask(host, order));
  return std::move(*result.mutable_history());
}

std::vector<Result<v1::ProcessList>> Fleet::ListProcesses(const std::vector<std::string>& hosts) {
  const uint64_t request = roster_->NewRequest();
  v1::Order order;
  order.set_processes_request(request);
  const std::vector<Status> posed = Pose(hosts, order);

  const int64_t deadline_ns = MonotonicNs() + kProcessListTimeoutNs;
  const auto await = [&](size_t i) -> Result<v1::ProcessList> {
    RETURN_IF_ERROR(posed[i]);
    const std::chrono::nanoseconds left(std::max<int64_t>(deadline_ns - MonotonicNs(), 0));
    ASSIGN_OR_RETURN(v1::CheckResult result, AwaitAnswer(hosts[i], request, left));
    return std::move(*result.mutable_processes());
  };
  std::vector<Result<v1::ProcessList>> lists;
  lists.reserve(hosts.size());
  for (size_t i = 0; i < hosts.size(); ++i) lists.push_back(await(i));
  return lists;
}

}  // namespace warpline::server
