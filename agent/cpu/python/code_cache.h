#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "agent/cpu/python/frame_pool.h"
#include "agent/cpu/python/interpreter.h"
#include "agent/cpu/python/snapshot.h"

namespace warpline::agent {

struct PythonCode {
  // What tells it from a later object at the same address: members of its own, and before 3.12,
  // which numbers code objects, the contents of those that it points to.
  struct Identity {
    uint64_t name = 0;
    uint64_t file = 0;
    uint64_t line_table = 0;
    int32_t first_line = 0;
    uint32_t version = 0;
    // These two are 0 in 3.10.
    int64_t instructions = 0;
    int64_t frame_bytes = 0;
    bool operator==(const Identity&) const = default;
  };
  struct Contents {
    uint64_t address = 0;
    std::string bytes;
  };

  Identity identity;
  std::vector<Contents> contents;
  std::string name;
  std::string file;
  std::string line_table;
  // By instruction.
  std::unordered_map<int64_t, const Frame*> frames;
  uint64_t checked_in = 0;
};

// A process's code objects, checked against its memory each time that they are used.
class PythonCodeCache {
 public:
  PythonCodeCache(pid_t pid, const PythonInterpreter* python, PythonFramePool* pool)
      : python_(*python), pool_(pool), headers_(pid), parts_(pid) {}

  // Brings these up to date, with one system call if none is new.
  void Refresh(const std::vector<uint64_t>& addresses);
  // For an address of the last Refresh. Null if no code object is there.
  PythonCode* Find(uint64_t address);
  // Null if the code has no such instruction.
  const Frame* FrameAt(PythonCode* code, int64_t instruction);

 private:
  PythonCode::Identity Identify(const char* header) const;
  bool IsUnchanged(const PythonCode& code, size_t first_piece) const;
  bool Load(const char* header, PythonCode* code);
  bool LoadString(uint64_t address, std::string* text, PythonCode* code);
  bool LoadLineTable(PythonCode* code);

  const PythonInterpreter& python_;
  PythonFramePool* pool_;
  MemorySnapshot headers_;
  MemorySnapshot parts_;
  std::unordered_map<uint64_t, PythonCode> codes_;
  uint64_t refreshes_ = 0;
  size_t loaded_bytes_ = 0;
};

}  // namespace warpline::agent
