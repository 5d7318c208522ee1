#pragma once

#include <optional>
#include <string>

#include "agent/cpu/python/layout.h"

namespace warpline::agent {

class AddressSpace;

// A CPython of a known version in another process. Addresses are that process's.
struct PythonInterpreter {
  cpython::Layout layout;
  uint64_t runtime = 0;
  uint64_t code_type = 0;
  uint64_t string_type = 0;
  uint64_t bytes_type = 0;
  // Where the C library keeps a thread's kernel id, from its pthread_t.
  int pthread_tid = 0;
};

inline constexpr char kPythonUnreadableNote[] =
    "Python stacks are missing where the agent may not read a process's memory; native stacks are "
    "kept. Run the agent as the program's user with kernel.yama.ptrace_scope at most 1, or give it "
    "CAP_SYS_PTRACE.";

// Sets `note` if the process has a Python that cannot be read.
std::optional<PythonInterpreter> FindPythonInterpreter(AddressSpace* space, std::string* note);

}  // namespace warpline::agent
