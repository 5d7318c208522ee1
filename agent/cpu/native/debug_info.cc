#include "agent/cpu/native/debug_info.h"

#include <dwarf.h>

#include <algorithm>
#include <cstring>
#include <limits>

namespace warpline::agent {
namespace {

constexpr int kMaxDwarfDepth = 64;
constexpr size_t kMaxDwarfRanges = 1'000'000;
// How many entries one search may visit.
constexpr size_t kMaxDwarfVisits = 4'000'000;

std::string DwarfText(const char* text) {
  return text == nullptr ? "" : std::string(text, strnlen(text, size_t{8} << 10));
}

bool NamesSharedDwarf(const ElfFile& file) {
  return std::any_of(file.sections().begin(), file.sections().end(), [](const auto& section) {
    return section.name.find("debugaltlink") != std::string::npos;
  });
}

Dwarf_Word DwarfNumber(Dwarf_Die* entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? value : 0;
}

std::string InlinedName(Dwarf_Die* entry) {
  for (const unsigned name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    Dwarf_Attribute attribute;
    std::string text = DwarfText(dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute)));
    if (!text.empty()) return text;
  }
  return "[inlined]";
}

// Outermost first.
std::vector<Dwarf_Die> InlinedCalls(Dwarf_Die function, uint64_t address) {
  std::vector<Dwarf_Die> calls;
  Dwarf_Die entry;
  int depth = 0;
  int status = dwarf_child(&function, &entry);
  for (size_t visits = 0; status == 0 && depth < kMaxDwarfDepth && visits < kMaxDwarfVisits;
       ++visits) {
    const int tag = dwarf_tag(&entry);
    const bool scope = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block;
    if (!scope || dwarf_haspc(&entry, address) != 1) {
      status = dwarf_siblingof(&entry, &entry);
      continue;
    }
    if (tag == DW_TAG_inlined_subroutine) calls.push_back(entry);
    Dwarf_Die parent = entry;
    status = dwarf_child(&parent, &entry);
    ++depth;
  }
  return calls;
}

}  // namespace

uint64_t DebugInfo::SizeOf(const ElfFile& file) {
  constexpr uint64_t kUnknown = std::numeric_limits<uint64_t>::max();
  constexpr uint64_t kHuge = uint64_t{1} << 40;
  uint64_t total = 0;
  for (const auto& [name, header] : file.sections()) {
    if (name.find("debug_") == std::string::npos || header.sh_type == SHT_NOBITS) continue;
    Elf64_Chdr compression{};
    if ((header.sh_flags & SHF_COMPRESSED) != 0) {
      const std::string bytes = file.Read(header.sh_offset, sizeof compression);
      std::memcpy(&compression, bytes.data(), bytes.size());
    }
    const uint64_t size = std::max(header.sh_size, compression.ch_size);
    if (size > kHuge || name.starts_with(".zdebug")) return kUnknown;
    total += size;
  }
  return total;
}

std::unique_ptr<DebugInfo> DebugInfo::Open(const ElfFile& file, const ElfFile* shared) {
  // libdw would open whatever path the file names, in the agent's own root.
  if (shared == nullptr ? NamesSharedDwarf(file) : NamesSharedDwarf(*shared)) return nullptr;
  std::unique_ptr<DebugInfo> info(new DebugInfo);
  info->dwarf_ = dwarf_begin_elf(file.elf(), DWARF_C_READ, nullptr);
  if (info->dwarf_ == nullptr) return nullptr;
  if (shared != nullptr) {
    info->shared_ = dwarf_begin_elf(shared->elf(), DWARF_C_READ, nullptr);
    if (info->shared_ == nullptr) return nullptr;
    dwarf_setalt(info->dwarf_, info->shared_);
  }
  // Clang writes no .debug_aranges. Asking for no sub-entry keeps libdw from opening .dwo files.
  Dwarf_CU* unit = nullptr;
  uint8_t type = 0;
  Dwarf_Die entry;
  for (size_t i = 0; i < kMaxDwarfRanges && dwarf_get_units(info->dwarf_, unit, &unit, nullptr,
                                                            &type, &entry, nullptr) == 0;
       ++i) {
    if (type == DW_UT_compile) AddRanges(entry, &info->units_);
  }
  Sort(&info->units_);
  return info;
}

DebugInfo::~DebugInfo() {
  dwarf_end(dwarf_);
  dwarf_end(shared_);
}

void DebugInfo::AddRanges(Dwarf_Die entry, Ranges* ranges) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  ptrdiff_t next = 0;
  while (ranges->size() < kMaxDwarfRanges &&
         (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0) {
    // The linker leaves code that it dropped at 0.
    if (start != 0 && start < end) ranges->push_back({start, end, entry});
  }
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited.
void DebugInfo::AddFunctions(Dwarf_Die parent, int depth, size_t* budget, Ranges* ranges) {
  Dwarf_Die entry;
  for (int status = dwarf_child(&parent, &entry); status == 0 && *budget > 0;
       status = dwarf_siblingof(&entry, &entry)) {
    --*budget;
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_subprogram) AddRanges(entry, ranges);
    if (tag != DW_TAG_inlined_subroutine && depth < kMaxDwarfDepth) {
      AddFunctions(entry, depth + 1, budget, ranges);
    }
  }
}

void DebugInfo::Sort(Ranges* ranges) {
  std::sort(ranges->begin(), ranges->end(),
            [](const Range& a, const Range& b) { return a.start < b.start; });
}

const DebugInfo::Range* DebugInfo::Holding(const Ranges& ranges, uint64_t address) {
  const auto after = std::partition_point(ranges.begin(), ranges.end(),
                                          [&](const Range& each) { return each.start <= address; });
  return after != ranges.begin() && address < std::prev(after)->end ? &*std::prev(after) : nullptr;
}

const DebugInfo::Ranges& DebugInfo::FunctionsOf(const Range& unit) {
  const auto [known, added] = functions_.try_emplace(unit.entry.addr);
  if (added) {
    size_t budget = kMaxDwarfVisits;
    AddFunctions(unit.entry, 0, &budget, &known->second);
    Sort(&known->second);
  }
  return known->second;
}

std::vector<DebugInfo::Place> DebugInfo::Find(uint64_t address) {
  std::vector<Place> places(1);
  const Range* unit = Holding(units_, address);
  if (unit == nullptr) return places;
  Dwarf_Die unit_entry = unit->entry;
  Dwarf_Line* row = dwarf_getsrc_die(&unit_entry, address);
  int line = 0;
  if (row != nullptr && dwarf_lineno(row, &line) == 0) {
    places[0].file = DwarfText(dwarf_linesrc(row, nullptr, nullptr));
    places[0].line = line;
  }
  const Range* function = Holding(FunctionsOf(*unit), address);
  Dwarf_Files* files = nullptr;
  if (function == nullptr || dwarf_getsrcfiles(&unit_entry, &files, nullptr) != 0) return places;
  std::vector<Dwarf_Die> calls = InlinedCalls(function->entry, address);
  for (size_t i = calls.size(); i-- > 0;) {
    Dwarf_Die* call = &calls[i];
    places.back().inlined_function = InlinedName(call);
    const char* file = dwarf_filesrc(files, DwarfNumber(call, DW_AT_call_file), nullptr, nullptr);
    places.push_back({.file = DwarfText(file),
                      .line = static_cast<uint32_t>(DwarfNumber(call, DW_AT_call_line))});
  }
  return places;
}

}  // namespace warpline::agent
