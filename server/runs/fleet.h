#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "common/labels.h"
#include "server/runs/host_notifiers.h"
#include "server/store/catalog.h"
#include "warpline/v1/agent.pb.h"

namespace warpline::server {

// The server's end of one agent's stream. No call waits.
class AgentLine {
 public:
  virtual ~AgentLine() = default;
  virtual void Send(const v1::Order& order) = 0;
  virtual void Close(const Status& reason) = 0;
  virtual std::string TokenId() const = 0;
};

// The hosts: all that have joined, and which of them are connected now.
class Fleet {
 public:
  struct Capacity {
    std::string spool;
    uint32_t slots;
  };

  // Without a catalog, a host is known only while it is connected.
  Fleet(Catalog* catalog, HostNotifiers* changed) : catalog_(catalog), changed_(changed) {}
  ~Fleet();

  // Makes a host known before its agent first connects.
  Status Add(const std::string& host);
  // Disconnects it and forgets it.
  Status Remove(const std::string& host);
  // Stores what has changed of the hosts, in one write and at most every few seconds, so that a
  // fleet that reconnects at once does not wait for the disk.
  Status SaveSoon();
  // Sends the welcome. `line` is used until Disconnect, which must follow whatever this returns.
  Status Connect(const std::string& host, const v1::Hello& hello, AgentLine* line);
  void Disconnect(const std::string& host, const AgentLine* line);
  // Ends every agent's stream.
  void CloseAll(const Status& reason);
  size_t CountConnected();
  void OnHeartbeat(const std::string& host, const v1::Heartbeat& heartbeat);
  void OnCheckResult(const std::string& host, const v1::CheckResult& result);

  // Ids of the tokens that agents are connected with.
  std::vector<std::string> TokensInUse();
  void EvictTokens(const std::vector<std::string>& ids);

  // An empty name means the only host. The error names the hosts that there are `within`.
  Result<v1::Host> Find(const std::string& name, const Confinement& within);
  Result<Listed<v1::Host>> List(const ListRange& range, const Confinement& within);
  // Those that have the labels of `selector`, connected or not.
  Result<Listed<v1::Host>> Select(const HostLabels& selector, const ListRange& range,
                                  const Confinement& within);
  // Has the agent run its checks now, and waits for them.
  Result<v1::HostInfo> Check(const std::string& host);
  // The same for a GPU's metrics. `order` gets its number here.
  Result<v1::MetricCatalog> ListMetrics(const std::string& host, const v1::MetricsOrder& order);
  Result<v1::HostHistory> GetHistory(const std::string& host,
                                     const v1::GetHostHistoryRequest& request);
  // Asks all at once. An answer for each, in their order.
  std::vector<Result<v1::ProcessList>> ListProcesses(const std::vector<std::string>& hosts);
  // By name.
  std::vector<v1::Host> ConnectedHosts();

  // Fails if the host's agent would ignore a part of `spec`. Of a host that is not connected
  // nothing is known, so ask again before the run is sent.
  Status CheckFeatures(const std::string& host, const v1::RunSpec& spec);

  // Absent if the host is not connected.
  std::optional<Capacity> CapacityOf(const std::string& host);
  // Dropped if the host is not connected.
  void Send(const std::string& host, const v1::Order& order);
  // Fills in the fields of `run` that are not stored.
  void AddLiveState(v1::Run* run);
  // What each connected host last said of its watches.
  std::map<std::string, google::protobuf::Map<std::string, v1::WatchState>> WatchStates();

 private:
  struct Agent {
    AgentLine* line;
    v1::Host host;
    Capacity capacity;
    std::set<std::string> features;
    v1::Heartbeat heartbeat;
    // By request; absent until the answer comes.
    std::map<uint64_t, std::optional<v1::CheckResult>> checks;
  };

  // These need the lock.
  Agent* Connected(const std::string& host);
  // Null if the catalog has the latest.
  const v1::Host* Unsaved(const std::string& host);
  void MarkUnsaved(v1::Host host);
  void Drop(const std::string& host);

  Status Save();
  // Sends an order that carries the number `request`, and waits for the result that repeats it.
  Result<v1::CheckResult> Ask(const std::string& host, uint64_t request, const v1::Order& order);
  // Its two halves.
  Status Pose(const std::string& host, uint64_t request, const v1::Order& order);
  Result<v1::CheckResult> AwaitAnswer(const std::string& host, uint64_t request,
                                      std::chrono::nanoseconds timeout);

  Catalog* catalog_;
  HostNotifiers* changed_;
  std::mutex mutex_;
  std::map<std::string, Agent> agents_;
  std::map<std::string, v1::Host> unsaved_;
  int64_t next_save_ns_ = 0;
  std::atomic<uint64_t> last_check_ = 0;
};

}  // namespace warpline::server
