#include "agent/cpu/native/memory_image.h"

#include <elf.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "agent/cpu/native/maps.h"
#include "agent/cpu/native/process_files.h"

namespace warpline::agent {
namespace {

// Enough for libc, libstdc++ and libpython.
constexpr uint64_t kMaxImageBytes = uint64_t{8} << 20;
constexpr size_t kMaxImageSegments = 32;
constexpr size_t kMaxDynamicEntries = 1024;

uint64_t ImageStart(pid_t pid, const Mapping& mapping) {
  uint64_t start = 0;
  for (const MapsEntry& entry : ReadMapsEntries(pid)) {
    if (entry.inode == mapping.inode && entry.file_offset == 0 && entry.start <= mapping.start) {
      start = entry.start;
    }
  }
  return start;
}

// The values of the dynamic section by tag.
std::map<int64_t, uint64_t> ReadDynamicSection(pid_t pid, uint64_t address, uint64_t size) {
  std::vector<Elf64_Dyn> entries(std::min<uint64_t>(size / sizeof(Elf64_Dyn), kMaxDynamicEntries));
  std::map<int64_t, uint64_t> values;
  if (ReadProcessMemory(pid, address, entries.data(), entries.size() * sizeof(Elf64_Dyn))) {
    for (const Elf64_Dyn& entry : entries) values.emplace(entry.d_tag, entry.d_un.d_val);
  }
  return values;
}

// Section headers are not loaded, so these are made up: the symbols, and their names. Both lie in
// the first segment, where an address less the start is an offset in the file.
std::array<Elf64_Shdr, 3> SymbolSections(std::map<int64_t, uint64_t> dynamic, uint64_t start) {
  // The loader has added the start, unless the section is read-only.
  const auto offset = [&](int64_t tag) {
    return dynamic[tag] - (dynamic[tag] >= start ? start : 0);
  };
  const uint64_t symbols = offset(DT_SYMTAB);
  // Nothing states the table's size, but another follows it at once.
  uint64_t size = kMaxImageBytes;
  for (const int64_t tag : {DT_STRTAB, DT_VERSYM, DT_GNU_HASH, DT_HASH}) {
    if (offset(tag) > symbols) size = std::min(size, offset(tag) - symbols);
  }
  return {{{},
           {.sh_type = SHT_DYNSYM, .sh_offset = symbols, .sh_size = size, .sh_link = 2},
           {.sh_type = SHT_STRTAB, .sh_offset = offset(DT_STRTAB), .sh_size = dynamic[DT_STRSZ]}}};
}

}  // namespace

UniqueFd ImageFromMemory(pid_t pid, const Mapping& mapping) {
  const uint64_t start = ImageStart(pid, mapping);
  Elf64_Ehdr header{};
  if (!ReadProcessMemory(pid, start, &header, sizeof header) || header.e_type != ET_DYN ||
      header.e_phnum > kMaxImageSegments) {
    return {};
  }
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  if (!ReadProcessMemory(pid, start + header.e_phoff, segments.data(),
                         segments.size() * sizeof(Elf64_Phdr))) {
    return {};
  }

  std::string image(sizeof header, '\0');
  std::map<int64_t, uint64_t> dynamic;
  for (const Elf64_Phdr& segment : segments) {
    const uint64_t address = start + segment.p_vaddr;
    if (segment.p_type == PT_DYNAMIC) dynamic = ReadDynamicSection(pid, address, segment.p_filesz);
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    if (segment.p_offset > kMaxImageBytes || segment.p_filesz > kMaxImageBytes - segment.p_offset) {
      return {};
    }
    image.resize(std::max<uint64_t>(image.size(), segment.p_offset + segment.p_filesz));
    if (!ReadProcessMemory(pid, address, image.data() + segment.p_offset, segment.p_filesz)) {
      return {};
    }
  }

  const auto sections = SymbolSections(std::move(dynamic), start);
  image.resize((image.size() / alignof(Elf64_Shdr) + 1) * alignof(Elf64_Shdr));
  header.e_shoff = image.size();
  header.e_shnum = sections.size();
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shstrndx = sections.size() - 1;
  std::memcpy(image.data(), &header, sizeof header);
  image.append(reinterpret_cast<const char*>(sections.data()), sizeof sections);
  UniqueFd fd(memfd_create("image", MFD_CLOEXEC));
  return WriteAll(fd.get(), image).ok() ? std::move(fd) : UniqueFd();
}

}  // namespace warpline::agent
