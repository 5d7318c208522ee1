#pragma once

#include <mutex>
#include <optional>

#include "agent/run/policy.h"

namespace warpline::agent {

// Runs `warpline-agent check` as the user that runs get, since the answers depend on the user.
// A separate process also keeps the vendor's libraries, and their hangs, out of the agent.
class HostInspector {
 public:
  HostInspector(const Policy* policy, std::string cupti_path)
      : policy_(policy), cupti_path_(std::move(cupti_path)) {}

  // Without the counter probe. An answer from the last two seconds is reused.
  Result<v1::HostInfo> Quick();
  Result<v1::HostInfo> Thorough() const { return Inspect(true); }

 private:
  Result<v1::HostInfo> Inspect(bool probe_counters) const;

  const Policy* policy_;
  std::string cupti_path_;
  std::mutex mutex_;
  std::optional<v1::HostInfo> recent_;
  int64_t recent_ns_ = 0;
};

}  // namespace warpline::agent
