#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "agent/cpu/native/elf_file.h"

namespace warpline::agent {

// What DWARF says of a module's source.
class DebugInfo {
 public:
  struct Place {
    // Mangled. Empty for the function that the others were inlined into.
    std::string inlined_function;
    std::string file;
    uint32_t line = 0;
  };

  // What libdw would hold in memory: 0 if the file has no DWARF, and the maximum if it is unknown.
  static uint64_t SizeOf(const ElfFile& file);
  // `shared` is the file that `file` names in .gnu_debugaltlink, if any. Both must outlive this.
  static std::unique_ptr<DebugInfo> Open(const ElfFile& file, const ElfFile* shared);
  DebugInfo(const DebugInfo&) = delete;
  DebugInfo& operator=(const DebugInfo&) = delete;
  ~DebugInfo();

  // .debug_frame, or null.
  Dwarf_CFI* frame_table() const { return dwarf_getcfi(dwarf_); }
  // Innermost first, and never empty.
  std::vector<Place> Find(uint64_t address);

 private:
  struct Range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die entry;
  };
  // Sorted by start.
  using Ranges = std::vector<Range>;

  DebugInfo() = default;
  static void AddRanges(Dwarf_Die entry, Ranges* ranges);
  static void AddFunctions(Dwarf_Die parent, int depth, size_t* budget, Ranges* ranges);
  static void Sort(Ranges* ranges);
  static const Range* Holding(const Ranges& ranges, uint64_t address);
  const Ranges& FunctionsOf(const Range& unit);

  Dwarf* dwarf_ = nullptr;
  Dwarf* shared_ = nullptr;
  Ranges units_;
  std::unordered_map<const void*, Ranges> functions_;
};

}  // namespace warpline::agent
