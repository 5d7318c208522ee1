#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/cpu/native/elf_file.h"

namespace warpline::agent {

// A module's functions by address. Names stay in the files until they are asked for.
class FunctionSymbols {
 public:
  struct Function {
    uint64_t start = 0;
    // Mangled.
    std::string name;
  };

  // `files` must outlive this.
  explicit FunctionSymbols(const std::vector<const ElfFile*>& files);

  // A symbol without a size counts only if it is at `start_hint`.
  std::optional<Function> Find(uint64_t address, uint64_t start_hint) const;

 private:
  struct Entry {
    uint64_t start;
    uint32_t size;
    uint32_t name;
    uint8_t table;
    bool local;
  };
  struct Names {
    const ElfFile* file;
    uint64_t offset;
  };

  std::string NameOf(const Entry& entry) const;

  std::vector<Entry> entries_;
  std::vector<Names> names_;
};

// The address that `name` has in the table of type SHT_DYNSYM or SHT_SYMTAB.
std::optional<uint64_t> FindDefinition(const ElfFile& file, uint32_t table_type,
                                       std::string_view name);

}  // namespace warpline::agent
