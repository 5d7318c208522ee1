#pragma once

#include <elf.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/file.h"

struct Elf;

namespace warpline::agent {

// An x86-64 program or library that nobody vouches for. It is read and never mapped, so that
// truncating it cannot raise SIGBUS.
class ElfFile {
 public:
  struct Section {
    std::string name;
    Elf64_Shdr header;
  };

  // Null if it is no such file.
  static std::unique_ptr<ElfFile> Open(UniqueFd fd);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  Elf* elf() const { return elf_; }
  int fd() const { return fd_.get(); }
  uint64_t entry() const { return entry_; }
  const std::vector<Elf64_Phdr>& segments() const { return segments_; }
  const std::vector<Section>& sections() const { return sections_; }
  const Section* FindSection(std::string_view name) const;

  // These return less than was asked for where the file has less.
  std::string Read(uint64_t offset, size_t size) const;
  std::string ReadAtAddress(uint64_t address, size_t size) const;
  // The start of a small section, or nothing.
  std::string ReadSection(std::string_view name) const;
  // In hexadecimal, or empty.
  std::string BuildId() const;

 private:
  explicit ElfFile(UniqueFd fd) : fd_(std::move(fd)) {}
  void ReadSections(const Elf64_Ehdr& header);

  UniqueFd fd_;
  Elf* elf_ = nullptr;
  uint64_t entry_ = 0;
  std::vector<Elf64_Phdr> segments_;
  std::vector<Section> sections_;
};

}  // namespace warpline::agent
