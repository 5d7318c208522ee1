#include "agent/cpu/native/code_map.h"

#include "agent/cpu/native/maps.h"
#include "common/clock.h"

namespace warpline::agent {
namespace {

// The kernel's default limit on all of a process's mappings.
constexpr size_t kMaxCodeRegions = 65'530;
constexpr size_t kMaxCachedSites = 100'000;
// Reading the maps holds up the process's own mmap calls.
constexpr int kPromptMapReads = 32;
constexpr int64_t kMapReadIntervalNs = 250 * kMillisecond;

}  // namespace

void CodeMap::Unmap(uint64_t start, uint64_t end) {
  auto each = regions_.lower_bound(start);
  if (each != regions_.begin() && std::prev(each)->second.end > start) --each;
  while (each != regions_.end() && each->first < end) {
    const auto [old_start, old] = *each;
    each = regions_.erase(each);
    if (old_start < start) regions_[old_start] = {start, old.file_offset, old.inode, old.module};
    if (old.end > end) {
      regions_[end] = {old.end, old.file_offset + (end - old_start), old.inode, old.module};
    }
    if (!sites_.empty()) sites_ = {};
  }
}

void CodeMap::Map(const Mapping& mapping) {
  const uint64_t end = mapping.start + mapping.length;
  if (end <= mapping.start) return;
  Module* module = modules_->Open(pid_, mapping);
  Unmap(mapping.start, end);
  if (regions_.size() >= kMaxCodeRegions) return;
  regions_[mapping.start] = {end, mapping.file_offset, mapping.inode, module};
  if (mapping.inode != 0) ++generation_;
}

bool CodeMap::ReadMaps() {
  const std::vector<MapsEntry> entries = ReadMapsEntries(pid_);
  for (const MapsEntry& entry : entries) {
    if (!entry.executable) continue;
    const auto known = regions_.find(entry.start);
    if (known == regions_.end() || known->second.end != entry.start + entry.length ||
        known->second.inode != entry.inode || known->second.file_offset != entry.file_offset) {
      Map(entry);
    }
  }
  return !entries.empty();
}

bool CodeMap::ReadMapsForMiss() {
  const int64_t now = MonotonicNs();
  if (misses_ < kPromptMapReads) {
    ++misses_;
  } else if (now - last_miss_ns_ < kMapReadIntervalNs) {
    return false;
  }
  last_miss_ns_ = now;
  return ReadMaps();
}

const CodeSite* CodeMap::SiteAt(uint64_t address) {
  if (const auto known = sites_.find(address); known != sites_.end()) return known->second;
  const auto after = regions_.upper_bound(address);
  if (after == regions_.begin() || address >= std::prev(after)->second.end) return nullptr;
  const auto& [start, region] = *std::prev(after);
  if (sites_.size() >= kMaxCachedSites) sites_.clear();
  return sites_[address] =
             region.module->SiteAt(address - region.module->Bias(start, region.file_offset));
}

const CodeSite* CodeMap::UnmappedSite() {
  static const Frame kUnknownFrame = {.name = "[unknown]"};
  static const CodeSite kSite = {.frames = {&kUnknownFrame}};
  return &kSite;
}

std::optional<uint64_t> CodeMap::FindSymbol(std::string_view name, std::string* module) {
  // From the lowest address, so that the program's own copy of a library's variable comes first.
  for (const auto& [start, region] : regions_) {
    if (const std::optional<uint64_t> address = region.module->FindSymbol(name)) {
      if (module != nullptr) *module = region.module->path();
      return *address + region.module->Bias(start, region.file_offset);
    }
  }
  return std::nullopt;
}

}  // namespace warpline::agent
