#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "agent/cpu/python/code_cache.h"
#include "agent/cpu/python/python_stack.h"
#include "agent/cpu/python/thread_list.h"

namespace warpline::agent {

// Reads the Python stack of a thread that keeps running.
//
// A stack like the thread's last takes three system calls: its state; then its newest chunk of
// frames together with the frames that lay elsewhere last time; then their code objects.
class PythonStackReader {
 public:
  PythonStackReader(pid_t pid, const PythonInterpreter& python, PythonFramePool* pool);
  PythonStackReader(const PythonStackReader&) = delete;

  // Nothing if the stack was torn at each attempt.
  std::optional<PythonStack> Read(pid_t thread);

  bool denied() const { return memory_.denied() || threads_.denied(); }

 private:
  struct Link {
    uint64_t address = 0;
    cpython::RawFrame raw;
    uint64_t anchor = 0;
    bool generator = false;
    // It does not wait for a call that the same loop runs.
    bool running = false;
    // Only 3.10 tells.
    bool finished = false;
  };
  struct Range {
    uint64_t address = 0;
    size_t size = 0;
  };

  std::optional<PythonStack> ReadKnownStates(pid_t thread);
  std::optional<PythonStack> Attempt(const PythonThreadList::State& state);
  // Returns the innermost frame's address, or nothing if the thread moved too far meanwhile.
  std::optional<uint64_t> CopyFrames(uint64_t state_address, const char* state);
  const char* BytesAt(uint64_t address, size_t size);
  bool FollowLinks(uint64_t innermost);
  void FindAnchors();
  bool IsCalledBy(const Link& callee, const Link& caller);
  size_t FirstLiveLink();
  std::optional<PythonStack> Name();

  const PythonInterpreter python_;
  const cpython::Layout& layout_ = python_.layout;
  PythonThreadList threads_;
  PythonCodeCache codes_;
  MemorySnapshot memory_;
  // By thread state: what its last stack needed outside the chunk.
  std::unordered_map<uint64_t, std::vector<Range>> scattered_by_state_;

  // Of the attempt under way.
  Range chunk_;
  size_t chunk_piece_ = 0;
  std::unordered_map<uint64_t, std::pair<size_t, size_t>> pieces_;
  std::vector<Range> scattered_;
  uint64_t cframe_ = 0;
  uint64_t innermost_after_ = 0;
  std::vector<Link> links_;
};

}  // namespace warpline::agent
