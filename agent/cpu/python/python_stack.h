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
    // For an entry: an address among that native call's locals, or 0 if unknown.
    uint64_t anchor = 0;
  };
  // Innermost first.
  std::vector<Call> calls;
  // It reaches the thread's outermost Python frame.
  bool complete = false;
};

// 3.13 runs a specialised call of __init__ under a frame that is in no source file.
inline bool IsInitTrampoline(const Frame& frame) {
  return frame.name == "__init__" && frame.file == "__init__";
}

}  // namespace warpline::agent
