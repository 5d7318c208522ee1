#include "agent/link/monitor.h"

namespace warpline::agent {

Result<std::unique_ptr<HealthPort>> StartMonitor(const std::string& address, const Link* link,
                                                 const RunTable* runs, DiskBudget* budget) {
  if (address.empty()) return std::unique_ptr<HealthPort>();
  const auto ready = [link, budget]() -> Status {
    if (!link->connected()) return {Code::kUnavailable, "not connected to the server"};
    return budget->Check().ok() ? Status() : Status(Code::kResourceExhausted, "the spool is full");
  };
  const auto metrics = [link, runs, budget](MetricsPage* page) {
    page->Add("warpline_agent_connected", "gauge", "1 while connected to the server.",
              link->connected());
    page->Add("warpline_agent_active_runs", "gauge", "Runs that have not ended.",
              runs->ActiveCount());
    page->Add("warpline_agent_undelivered_runs", "gauge", "Runs that the server has yet to store.",
              runs->Pending().size());
    page->Add("warpline_agent_spool_bytes", "gauge", "What counts against --max-spool.",
              budget->UsedBytes());
  };
  return HealthPort::Start(address, {ready, metrics});
}

}  // namespace warpline::agent
