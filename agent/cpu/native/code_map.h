#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "agent/cpu/native/module.h"

namespace warpline::agent {

// Which module is where in a process.
class CodeMap {
 public:
  CodeMap(ModuleCache* modules, pid_t pid) : modules_(modules), pid_(pid) {}
  CodeMap(const CodeMap& parent, pid_t pid)
      : modules_(parent.modules_),
        pid_(pid),
        generation_(parent.generation_),
        regions_(parent.regions_) {}

  pid_t pid() const { return pid_; }
  uint64_t generation() const { return generation_; }

  void Map(const Mapping& mapping);
  bool ReadMaps();
  // Reads the maps for an address that is not mapped, unless that was done too often of late.
  bool ReadMapsForMiss();
  // Null if no code is mapped there.
  const CodeSite* SiteAt(uint64_t address);
  // What stands for such an address.
  static const CodeSite* UnmappedSite();
  std::optional<uint64_t> FindSymbol(std::string_view name, std::string* module);

 private:
  struct Region {
    uint64_t end;
    uint64_t file_offset;
    uint64_t inode;
    Module* module;
  };

  void Unmap(uint64_t start, uint64_t end);

  ModuleCache* modules_;
  pid_t pid_;
  uint64_t generation_ = 0;
  std::map<uint64_t, Region> regions_;
  std::unordered_map<uint64_t, const CodeSite*> sites_;
  int misses_ = 0;
  int64_t last_miss_ns_ = 0;
};

}  // namespace warpline::agent
