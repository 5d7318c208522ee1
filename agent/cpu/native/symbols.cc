#include "agent/cpu/native/symbols.h"

#include <algorithm>
#include <cstring>
#include <tuple>

namespace warpline::agent {
namespace {

constexpr uint64_t kMaxSymbols = 4'000'000;
constexpr uint64_t kMaxSymbolNamesBytes = uint64_t{512} << 20;
constexpr size_t kMaxSymbolNameBytes = size_t{8} << 10;
constexpr size_t kMaxAliases = 16;
constexpr uint64_t kSymbolChunkBytes = 8192 * sizeof(Elf64_Sym);

struct ElfSymbolTable {
  Elf64_Shdr symbols;
  Elf64_Shdr names;
};

std::optional<ElfSymbolTable> FindSymbolTable(const ElfFile& file, uint32_t type) {
  for (const auto& [name, header] : file.sections()) {
    if (header.sh_type == type && header.sh_link < file.sections().size()) {
      return ElfSymbolTable{header, file.sections()[header.sh_link].header};
    }
  }
  return std::nullopt;
}

template <typename Visit>
void ForEachDefinition(const ElfFile& file, const ElfSymbolTable& table, Visit visit) {
  const uint64_t size = std::min(table.symbols.sh_size, kMaxSymbols * sizeof(Elf64_Sym));
  for (uint64_t done = 0; done < size; done += kSymbolChunkBytes) {
    const std::string chunk =
        file.Read(table.symbols.sh_offset + done, std::min(kSymbolChunkBytes, size - done));
    if (chunk.empty()) return;
    for (size_t at = 0; at + sizeof(Elf64_Sym) <= chunk.size(); at += sizeof(Elf64_Sym)) {
      Elf64_Sym symbol{};
      std::memcpy(&symbol, chunk.data() + at, sizeof symbol);
      if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < table.names.sh_size) visit(symbol);
    }
  }
}

// Lowest for the alias that a programmer would have written.
auto AliasRank(const std::string& name, bool local) {
  return std::tuple(name.starts_with("__GI_"), name.find_first_not_of('_'), local, name.size());
}

// Where `name` ends a string. Linkers let a name be the tail of another.
std::vector<uint64_t> NameOffsets(const ElfFile& file, const Elf64_Shdr& names,
                                  std::string_view name) {
  const std::string wanted = std::string(name) + '\0';
  const uint64_t size = std::min(names.sh_size, kMaxSymbolNamesBytes);
  std::vector<uint64_t> offsets;
  for (uint64_t done = 0; done < size && offsets.size() < kMaxSymbols; done += kSymbolChunkBytes) {
    const std::string chunk =
        file.Read(names.sh_offset + done, std::min(kSymbolChunkBytes + name.size(), size - done));
    if (chunk.empty()) break;
    for (size_t at = chunk.find(wanted); at != std::string::npos; at = chunk.find(wanted, at + 1)) {
      offsets.push_back(done + at);
    }
  }
  return offsets;
}

}  // namespace

FunctionSymbols::FunctionSymbols(const std::vector<const ElfFile*>& files) {
  for (const ElfFile* file : files) {
    for (const uint32_t type : {SHT_SYMTAB, SHT_DYNSYM}) {
      const std::optional<ElfSymbolTable> table = FindSymbolTable(*file, type);
      if (!table) continue;
      ForEachDefinition(*file, *table, [&](const Elf64_Sym& symbol) {
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || entries_.size() >= kMaxSymbols) return;
        entries_.push_back({symbol.st_value, static_cast<uint32_t>(symbol.st_size), symbol.st_name,
                            static_cast<uint8_t>(names_.size()),
                            ELF64_ST_BIND(symbol.st_info) == STB_LOCAL});
      });
      names_.push_back({file, table->names.sh_offset});
    }
  }
  entries_.shrink_to_fit();
  std::stable_sort(entries_.begin(), entries_.end(),
                   [](const Entry& a, const Entry& b) { return a.start < b.start; });
}

std::string FunctionSymbols::NameOf(const Entry& entry) const {
  const Names& names = names_[entry.table];
  const std::string text = names.file->Read(names.offset + entry.name, kMaxSymbolNameBytes);
  // A version follows an @.
  return text.substr(0, text.find_first_of(std::string_view("@\0", 2)));
}

std::optional<FunctionSymbols::Function> FunctionSymbols::Find(uint64_t address,
                                                               uint64_t start_hint) const {
  const auto after = std::partition_point(entries_.begin(), entries_.end(),
                                          [&](const Entry& each) { return each.start <= address; });
  if (after == entries_.begin()) return std::nullopt;
  const uint64_t start = std::prev(after)->start;
  std::string best;
  bool best_is_local = false;
  auto alias = std::make_reverse_iterator(after);
  for (size_t i = 0; i < kMaxAliases && alias != entries_.rend() && alias->start == start;
       ++i, ++alias) {
    if (alias->size == 0 ? start != start_hint : address - start >= alias->size) continue;
    std::string name = NameOf(*alias);
    if (name.empty()) continue;
    if (best.empty() || AliasRank(name, alias->local) < AliasRank(best, best_is_local)) {
      best = std::move(name);
      best_is_local = alias->local;
    }
  }
  if (best.empty()) return std::nullopt;
  return Function{start, std::move(best)};
}

std::optional<uint64_t> FindDefinition(const ElfFile& file, uint32_t table_type,
                                       std::string_view name) {
  const std::optional<ElfSymbolTable> table = FindSymbolTable(file, table_type);
  if (!table) return std::nullopt;
  const std::vector<uint64_t> offsets = NameOffsets(file, table->names, name);
  std::optional<uint64_t> address;
  if (offsets.empty()) return address;
  ForEachDefinition(file, *table, [&](const Elf64_Sym& symbol) {
    if (std::binary_search(offsets.begin(), offsets.end(), symbol.st_name)) {
      address = symbol.st_value;
    }
  });
  return address;
}

}  // namespace warpline::agent
