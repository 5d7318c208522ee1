#pragma once

#include <unordered_map>
#include <vector>

#include "agent/cpu/python/interpreter.h"
#include "agent/cpu/python/snapshot.h"

namespace warpline::agent {

// Finds a kernel thread's PyThreadState.
//
// It asks the C library's record of each state's pthread for the kernel's id. 3.10 keeps no such
// id, and later versions may keep the parent's after a fork.
class PythonThreadList {
 public:
  struct State {
    uint64_t address = 0;
    uint64_t pthread = 0;
    bool operator==(const State&) const = default;
  };

  PythonThreadList(pid_t pid, const PythonInterpreter* python) : python_(*python), memory_(pid) {}

  // The thread's states as last seen, newest first: one for each interpreter that it has entered.
  const std::vector<State>& Known(pid_t thread) { return threads_[thread].states; }
  // Looks again if they may have changed, and returns whether they did.
  bool Update(pid_t thread);

  bool denied() const { return memory_.denied(); }

 private:
  struct Thread {
    // In the process's own PID namespace.
    pid_t inner_id = 0;
    std::vector<State> states;
    std::vector<uint64_t> heads;
    int64_t scanned_ns = 0;
  };

  // The newest state of each interpreter.
  std::vector<uint64_t> ReadHeads();
  std::vector<State> Scan(const std::vector<uint64_t>& heads, pid_t inner_id);

  const PythonInterpreter& python_;
  MemorySnapshot memory_;
  std::unordered_map<pid_t, Thread> threads_;
};

}  // namespace warpline::agent
