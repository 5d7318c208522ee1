#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "agent/link/credentials.h"
#include "agent/link/run_table.h"
#include "common/labels.h"

namespace warpline::agent {

// When the Vulkan and OpenCL drivers are loaded to be listed. Each check that is ordered does too.
enum class DriverListing { kOnlyInChecks, kAfterHello, kBeforeHello };

struct LinkOptions {
  CredentialOptions credentials;
  // Empty takes the name that the token was made for.
  std::string host;
  uint32_t slots = 1;
  HostLabels labels;
  DriverListing drivers = DriverListing::kOnlyInChecks;
};

// The agent's connection to the server. It dials out, and again whenever the line drops.
class Link {
 public:
  Link(LinkOptions options, RunSetting setting, const Spool* spool, RunTable* runs)
      : options_(std::move(options)),
        credentials_(options_.credentials, spool->directory()),
        setting_(std::move(setting)),
        spool_(spool),
        runs_(runs) {}

  // Returns after Stop, or with a failure if the first contact shows that the settings are wrong.
  Status Run();

  // These two may be called from any thread.
  void Stop();
  bool connected() const { return connected_; }

 private:
  class Session;

  Status ConnectOnce();
  // Connects, joining again if that may help, and adds advice if the token is refused.
  Status Attempt();
  // Fresh checks, with the last full list of other GPUs and drivers.
  Result<v1::HostInfo> DescribeHost();
  Result<v1::AgentMessage> MakeHello();

  LinkOptions options_;
  Credentials credentials_;
  RunSetting setting_;
  const Spool* spool_;
  RunTable* runs_;
  std::atomic<bool> connected_ = false;
  std::atomic<bool> stopping_ = false;
  int sessions_ = 0;
  // The last answer that listed the drivers. During a session, its check_mutex_ guards this.
  std::optional<v1::HostInfo> with_drivers_;

  std::mutex mutex_;
  grpc::ClientContext* stream_context_ = nullptr;
};

}  // namespace warpline::agent
