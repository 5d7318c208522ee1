#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>

namespace warpline::agent {

// Executable memory, as perf or /proc/PID/maps describes it.
struct Mapping {
  uint64_t start = 0;
  uint64_t length = 0;
  uint64_t file_offset = 0;
  // In the process's own view. Not a file's if `inode` is 0: "[vdso]", "//anon" or empty.
  std::string path;
  // makedev(major, minor).
  uint64_t device = 0;
  uint64_t inode = 0;
};

class Module;

// The programs and libraries of one run, shared by its processes. It owns the native frames.
// Thread-safe.
class ModuleCache {
 public:
  enum class Use {
    kReport,
    // To judge the stacks of a live process quickly: no lines or inlined functions, and a library
    // whose file is gone is rebuilt from memory.
    kInspection,
  };

  ModuleCache() : ModuleCache(Use::kReport) {}
  explicit ModuleCache(Use use);
  ~ModuleCache();

  // Never null: a file that cannot be read gives a module that only knows its name.
  Module* Open(pid_t pid, const Mapping& mapping);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warpline::agent
