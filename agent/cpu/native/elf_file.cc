#include "agent/cpu/native/elf_file.h"

#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "common/text.h"

namespace warpline::agent {
namespace {

constexpr size_t kMaxElfHeaders = 4096;
constexpr size_t kMaxSectionNamesBytes = size_t{1} << 20;
constexpr size_t kSmallSectionBytes = 4096;

// libelf allocates by these counts, and a count of 0 tells it to take a larger one from elsewhere.
bool IsSupportedElf(const Elf64_Ehdr& header) {
  return std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
         header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB &&
         header.e_machine == EM_X86_64 && header.e_phnum <= kMaxElfHeaders &&
         header.e_shnum <= kMaxElfHeaders && (header.e_shnum > 0 || header.e_shoff == 0);
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::Open(UniqueFd fd) {
  static const bool kReady = elf_version(EV_CURRENT) != EV_NONE;
  Elf64_Ehdr header{};
  if (!kReady || pread(fd.get(), &header, sizeof header, 0) != sizeof header ||
      !IsSupportedElf(header)) {
    return nullptr;
  }
  std::unique_ptr<ElfFile> file(new ElfFile(std::move(fd)));
  file->elf_ = elf_begin(file->fd(), ELF_C_READ, nullptr);
  if (file->elf_ == nullptr) return nullptr;
  file->entry_ = header.e_entry;
  Elf64_Phdr segment{};
  for (int i = 0; i < header.e_phnum && gelf_getphdr(file->elf_, i, &segment) != nullptr; ++i) {
    file->segments_.push_back(segment);
  }
  file->ReadSections(header);
  // libdw would read the names that were refused.
  size_t count = 0;
  if (elf_getshdrnum(file->elf_, &count) != 0 || count != file->sections_.size()) return nullptr;
  return file;
}

ElfFile::~ElfFile() { elf_end(elf_); }

void ElfFile::ReadSections(const Elf64_Ehdr& header) {
  Elf64_Shdr section{};
  if (gelf_getshdr(elf_getscn(elf_, header.e_shstrndx), &section) == nullptr ||
      section.sh_size > kMaxSectionNamesBytes || (section.sh_flags & SHF_COMPRESSED) != 0) {
    return;
  }
  for (size_t i = 0; i < header.e_shnum; ++i) {
    if (gelf_getshdr(elf_getscn(elf_, i), &section) == nullptr) return;
    const char* name = elf_strptr(elf_, header.e_shstrndx, section.sh_name);
    sections_.push_back({name == nullptr ? "" : std::string(name, strnlen(name, 256)), section});
  }
}

const ElfFile::Section* ElfFile::FindSection(std::string_view name) const {
  for (const Section& section : sections_) {
    if (section.name == name && section.header.sh_type != SHT_NOBITS) return &section;
  }
  return nullptr;
}

std::string ElfFile::Read(uint64_t offset, size_t size) const {
  std::string bytes(size, '\0');
  bytes.resize(std::max<ssize_t>(0, pread(fd(), bytes.data(), size, static_cast<off_t>(offset))));
  return bytes;
}

std::string ElfFile::ReadAtAddress(uint64_t address, size_t size) const {
  for (const Elf64_Phdr& segment : segments_) {
    const uint64_t within = address - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && within < segment.p_filesz) {
      return Read(segment.p_offset + within, std::min<uint64_t>(size, segment.p_filesz - within));
    }
  }
  return {};
}

std::string ElfFile::ReadSection(std::string_view name) const {
  const Section* section = FindSection(name);
  if (section == nullptr) return {};
  return Read(section->header.sh_offset,
              std::min<uint64_t>(section->header.sh_size, kSmallSectionBytes));
}

std::string ElfFile::BuildId() const {
  constexpr size_t kIdStart = sizeof(Elf64_Nhdr) + sizeof ELF_NOTE_GNU;
  const std::string note = ReadSection(".note.gnu.build-id");
  if (note.size() <= kIdStart) return {};
  Elf64_Nhdr header{};
  std::memcpy(&header, note.data(), sizeof header);
  return Hex(note.substr(kIdStart, header.n_descsz));
}

}  // namespace warpline::agent
