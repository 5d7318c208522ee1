#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "agent/run/attachment.h"
#include "warpline/v1/report.pb.h"

namespace warpline::agent {

// A program and its descendants, as a recording sees them, whoever started them.
class Program {
 public:
  virtual ~Program() = default;

  // Waits until the program has news, `also_fd` is readable or the time is up.
  virtual void Poll(int timeout_ms, int also_fd) = 0;

  virtual const std::optional<v1::ProgramExit>& exit() const = 0;
  // Whether nothing is left to follow.
  virtual bool all_exited() const = 0;
  // False if the agent cannot see its processes, which then have no pid on the host.
  virtual bool visible() const { return true; }
  virtual bool Contains(pid_t pid) const = 0;
  // Processes that were attached to since the last call. Others call the socket themselves.
  virtual std::vector<Attachment> TakeAttached() { return {}; }
};

}  // namespace warpline::agent
