// The part of Fleet that asks hosts for their processes.

#include "common/clock.h"
#include "server/runs/fleet.h"

namespace warpline::server {
namespace {

// For all hosts together.
constexpr int64_t kProcessListTimeoutNs = 10 * kSecond;

}  // namespace

std::vector<v1::Host> Fleet::ConnectedHosts() {
  const std::lock_guard lock(mutex_);
  std::vector<v1::Host> hosts;
  hosts.reserve(agents_.size());
  for (const auto& [name, agent] : agents_) hosts.push_back(agent.host);
  return hosts;
}

std::vector<Result<v1::ProcessList>> Fleet::ListProcesses(const std::vector<std::string>& hosts) {
  const uint64_t request = ++last_check_;
  v1::Order order;
  order.set_processes_request(request);
  std::vector<Status> posed;
  posed.reserve(hosts.size());
  for (const std::string& host : hosts) posed.push_back(Pose(host, request, order));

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
