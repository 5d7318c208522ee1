#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "common/channel.h"
#include "warpline/v1/agent.pb.h"

namespace warpline::agent {

// Reads sent files over whichever connection the agent has at the moment. Any thread may call.
class Fetcher {
 public:
  // Absent while the agent is not connected.
  void SetChannel(std::optional<Channel> channel);

  // The next piece. It waits out a lost connection, and fails as soon as `cancelled` holds.
  Result<std::string> Fetch(const v1::FetchSentRequest& request,
                            const std::function<bool()>& cancelled) const;

 private:
  std::optional<Channel> Current() const;

  mutable std::mutex mutex_;
  std::optional<Channel> channel_;
};

}  // namespace warpline::agent
