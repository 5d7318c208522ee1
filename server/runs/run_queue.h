#pragma once

#include <functional>
#include <set>

#include "server/runs/fleet.h"
#include "server/runs/run_files.h"
#include "server/store/keyed_mutex.h"

namespace warpline::server {

// Slots are for the programs that the server has a host start. The agent bounds the rest.
bool TakesSlot(const v1::Run& run);
// How long such a call may wait for news.
std::chrono::milliseconds WaitOf(const v1::WatchRunRequest& request);

// Decides which run starts where. The queue is the catalog's runs, so it survives a restart.
//
// A run is marked as sent, with the agent's spool, before the order leaves. An agent lists its
// spool whenever it connects, so a run that is not in the list never started and is sent again,
// and no run starts twice.
class RunQueue {
 public:
  struct Parts {
    Catalog* catalog;
    Fleet* fleet;
    RunFiles* files;
    HostNotifiers* changed;
  };

  // This server drives only the runs of `owner`: its own id if it is private, else empty.
  RunQueue(Parts parts, std::string owner) : parts_(parts), owner_(std::move(owner)) {}

  // Sees a new run before it is stored, and may stop it.
  using Witness = std::function<Status(const v1::Run&)>;

  Result<v1::Run> Submit(const std::string& host, const v1::RunSpec& spec, const std::string& user,
                         const Witness& witness);
  // Takes on a run that was started on `host`. It takes no slot and is never sent. A repeat does
  // nothing.
  Status Open(const std::string& host, const v1::OpenRunRequest& request, const Witness& witness);
  Result<v1::Run> Cancel(const std::string& run, bool force = false);
  Result<v1::WatchRunResponse> Watch(const v1::WatchRunRequest& request);

  // Takes an agent into the fleet, settles the runs that it had, and sends it more.
  Status Connect(const std::string& host, const v1::Hello& hello, AgentLine* line);
  // Sends the host's next runs, as far as it has room. After a failure, Attend tries again.
  Status Dispatch(const std::string& host);

  // Ends the host's open runs, and takes it out of the fleet.
  Status RemoveHost(const std::string& host);

  // Passes on cancellations, also those asked of another server on the same catalog, and ends the
  // runs of private servers that have died. Call it a few times a second.
  Status Attend(const std::function<bool(const std::string& owner)>& is_alive);
  // Makes every Watch return.
  void Close();

 private:
  Result<v1::Run> Current(const std::string& run);
  Status SendWaitingRuns(const std::string& host);
  Status DispatchStalled();
  Status CheckRoom(const std::string& host, bool started_on_host) const;
  Status Reconcile(const RunRecord& record, const v1::Hello& hello);
  void SendCancel(const v1::Run& run) const;
  Status Kill(const v1::Run& run) const;

  Parts parts_;
  std::string owner_;
  std::atomic<bool> closed_ = false;
  // By host. Keeps a new run from slipping in between an agent's list and its reconciliation.
  KeyedMutex settling_;
  std::mutex stalled_mutex_;
  std::set<std::string> stalled_hosts_;
};

}  // namespace warpline::server
