#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "agent/cpu/frame.h"
#include "agent/cpu/python/python_stack.h"

namespace warpline::agent {

class AddressSpace;

// The Python stacks of one process image, which need not run Python: then they are empty, and
// cheap. Make a new one after a fork or an exec. It owns the Python frames that it returns, so it
// must outlive the StackTable that sees them. For one thread at a time.
class PythonProcess {
 public:
  // `pid` and thread ids are as the agent sees them. Only Read uses `space`, which may otherwise
  // be null.
  PythonProcess(pid_t pid, AddressSpace* space);
  ~PythonProcess();

  // The thread's stack as it is now, so call it soon after the sample. Empty if the thread runs
  // no Python, or if its stack changed too fast to be read. Finds an interpreter that is loaded
  // late.
  PythonStack Read(pid_t thread);

  // The stack in a capture by cpython::Walker. The process may be gone.
  PythonStack Resolve(std::string_view capture);

  // Puts the Python frames in the place of the interpreter's own. An empty `python` changes
  // nothing. With the `stack_pointers` from AddressSpace::Unwind, it places them more surely.
  static void Merge(const PythonStack& python, CallStack* stack,
                    const std::vector<uint64_t>& stack_pointers = {});

  // Why a process that runs Python has no Python stacks, as a sentence for the user that is the
  // same for all processes with that cause; or empty.
  const std::string& note() const;

  // Stacks that Read gave up because they changed under it.
  uint64_t torn_stacks() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warpline::agent
