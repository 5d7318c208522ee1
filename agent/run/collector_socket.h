#pragma once

#include <optional>
#include <string>

#include "common/file.h"

namespace warpline::agent {

// Where one run's collectors ask for their shared memory. The agent reads nothing from it.
class CollectorSocket {
 public:
  struct Caller {
    // Sends the descriptor and hangs up.
    bool Give(int memory_fd) const;

    UniqueFd socket;
    // From the kernel, not from the caller.
    pid_t pid = 0;
  };

  static Result<CollectorSocket> Listen();

  // The abstract name, for wire::kSocketVariable.
  const std::string& name() const { return name_; }
  int fd() const { return fd_.get(); }
  // Does not wait.
  std::optional<Caller> Accept() const;

 private:
  std::string name_;
  UniqueFd fd_;
};

}  // namespace warpline::agent
