#pragma once

#include <sys/types.h>

#include <memory>

#include "common/file.h"

namespace warpline::agent {

// A running `warpline-agent sample`. It runs as the agent's own user, and finds its libraries as
// that user: no caller has a say in them. It ends when this object or the agent does.
class SamplerProcess {
 public:
  static Result<std::unique_ptr<SamplerProcess>> Start(const std::string& cupti_path);
  SamplerProcess(const SamplerProcess&) = delete;
  ~SamplerProcess() { End(); }

  // For packets, both ways.
  int socket() const { return socket_.get(); }
  // Gives it a moment to hand back the counters. Returns its wait status.
  int End();

 private:
  SamplerProcess(pid_t pid, UniqueFd socket) : pid_(pid), socket_(std::move(socket)) {}

  // 0 once it has ended.
  pid_t pid_;
  UniqueFd socket_;
  int status_ = 0;
};

}  // namespace warpline::agent
