#pragma once

#include <vector>

#include "agent/cpu/frame.h"

namespace warpline::agent {

struct PythonStack {
  struct Call {
    const Frame* frame = nullptr;
    // A native call of the interpreter's loop began with it, and runs those inside it up to the
    // next entry.
    bool entry = false;
  };
  // Innermost first.
  std::vector<Call> calls;
  // It reaches the thread's outermost Python frame.
  bool complete = false;
};

}  // namespace warpline::agent
