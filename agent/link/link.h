#pragma once

#include <atomic>
#include <mutex>

#include "agent/link/credentials.h"
#include "agent/link/run_table.h"
#include "common/labels.h"

namespace warpline::agent {

struct LinkOptions {
  CredentialOptions credentials;
  // Empty takes the name that the token was made for.
  std::string host;
  uint32_t slots = 1;
  HostLabels labels;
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
  Result<v1::AgentMessage> MakeHello() const;

  LinkOptions options_;
  Credentials credentials_;
  RunSetting setting_;
  const Spool* spool_;
  RunTable* runs_;
  std::atomic<bool> connected_ = false;
  std::atomic<bool> stopping_ = false;
  int sessions_ = 0;

  std::mutex mutex_;
  grpc::ClientContext* stream_context_ = nullptr;
};

}  // namespace warpline::agent
