#include "agent/cpu/native/module.h"

#include <dwarf.h>

#include <algorithm>
#include <cstring>

#include "agent/cpu/native/machine_code.h"
#include "common/demangle.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

constexpr uint64_t kMaxFrameTableBytes = uint64_t{128} << 20;
constexpr uint64_t kMaxModuleDwarfBytes = uint64_t{64} << 20;
constexpr size_t kMaxModuleSites = 500'000;
constexpr size_t kMaxModuleTextBytes = size_t{128} << 20;
// The loader's entry has no unwind table, and makes its calls within this many bytes.
constexpr uint64_t kEntryCodeBytes = 64;
constexpr uint64_t kPrologueSearchBytes = 1024;

// libdw reads the table whole: its sections, or without those the file from its segment on.
bool FrameTableFits(const ElfFile& file) {
  for (const auto& [name, header] : file.sections()) {
    if (name.starts_with(".eh_frame") && header.sh_size > kMaxFrameTableBytes) return false;
  }
  return file.FindSection(".eh_frame") != nullptr || file.Read(kMaxFrameTableBytes, 1).empty();
}

// libdw tells where a row starts, but not its function. Linkers all write this one encoding.
std::vector<uint64_t> ReadFunctionStarts(const ElfFile& file) {
  constexpr size_t kHeaderBytes = 12;
  std::vector<uint64_t> starts;
  for (const Elf64_Phdr& segment : file.segments()) {
    if (segment.p_type != PT_GNU_EH_FRAME || segment.p_filesz > kMaxFrameTableBytes) continue;
    const std::string table = file.Read(segment.p_offset, segment.p_filesz);
    if (table.size() < kHeaderBytes || table[2] != DW_EH_PE_udata4 ||
        table[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
      break;
    }
    uint32_t count = 0;
    std::memcpy(&count, table.data() + kHeaderBytes - sizeof count, sizeof count);
    for (size_t at = kHeaderBytes; at + 8 <= table.size() && starts.size() < count; at += 8) {
      int32_t distance = 0;
      std::memcpy(&distance, table.data() + at, sizeof distance);
      starts.push_back(segment.p_vaddr + distance);
    }
    break;
  }
  if (!std::is_sorted(starts.begin(), starts.end())) starts.clear();
  return starts;
}

std::vector<std::string> DebugLinkPaths(const ElfFile& file, const std::string& path) {
  const std::string link = file.ReadSection(".gnu_debuglink");
  const std::string name = link.substr(0, link.find('\0'));
  if (name.empty() || name.find('/') != std::string::npos) return {};
  const std::string directory = DirectoryOf(path);
  return {directory + "/" + name, directory + "/.debug/" + name,
          "/usr/lib/debug" + directory + "/" + name};
}

}  // namespace

std::string ModulePath(std::string_view path) {
  constexpr std::string_view kDeleted = " (deleted)";
  if (path.ends_with(kDeleted)) path.remove_suffix(kDeleted.size());
  return ToUtf8(path);
}

Module::Module(Origin origin, UniqueFd fd, std::atomic<int64_t>* dwarf_budget)
    : origin_(std::move(origin)),
      path_(ModulePath(origin_.mapping.path)),
      dwarf_budget_(dwarf_budget),
      fd_(std::move(fd)) {
  unknown_site_.frames = {InternFrame({.name = BaseName(path_)})};
}

Module::~Module() {
  if (frame_table_ != nullptr) dwarf_cfi_end(frame_table_);
}

void Module::OpenFile() {
  if (std::exchange(opened_, true)) return;
  if (!fd_.valid() && origin_.root) fd_ = origin_.root->OpenMapped(origin_.pid, origin_.mapping);
  file_ = ElfFile::Open(std::move(fd_));
}

void Module::LoadTables() {
  if (FrameTableFits(*file_)) frame_table_ = dwarf_getcfi_elf(file_->elf());
  function_starts_ = ReadFunctionStarts(*file_);
  if (DebugInfo::SizeOf(*file_) == 0) {
    debug_file_ = OpenDebugFile(file_->BuildId(), DebugLinkPaths(*file_, path_));
  }
  std::vector<const ElfFile*> files = {file_.get()};
  if (debug_file_) files.push_back(debug_file_.get());
  symbols_.emplace(files);
  LoadDebugInfo();
}

std::unique_ptr<ElfFile> Module::OpenDebugFile(const std::string& build_id,
                                               std::vector<std::string> paths) const {
  if (build_id.size() < 4 || !origin_.root) return nullptr;
  paths.push_back(
      Format("/usr/lib/debug/.build-id/{}/{}.debug", build_id.substr(0, 2), build_id.substr(2)));
  for (const std::string& path : paths) {
    if (path == path_) continue;
    std::unique_ptr<ElfFile> file = ElfFile::Open(origin_.root->OpenReadable(path));
    if (file && file->BuildId() == build_id) return file;
  }
  return nullptr;
}

void Module::LoadDebugInfo() {
  const ElfFile& file = debug_file_ ? *debug_file_ : *file_;
  uint64_t size = DebugInfo::SizeOf(file);
  if (size == 0 || size > kMaxModuleDwarfBytes) return;
  // A path, a null and a build id.
  const std::string link = file.ReadSection(".gnu_debugaltlink");
  if (const size_t end = link.find('\0'); end != std::string::npos) {
    shared_debug_file_ = OpenDebugFile(Hex(link.substr(end + 1)), {link.substr(0, end)});
    if (!shared_debug_file_) return;
    size += std::min(DebugInfo::SizeOf(*shared_debug_file_), kMaxModuleDwarfBytes);
  }
  if (size > kMaxModuleDwarfBytes || static_cast<int64_t>(size) > *dwarf_budget_) return;
  *dwarf_budget_ -= static_cast<int64_t>(size);
  debug_info_ = DebugInfo::Open(file, shared_debug_file_.get());
}

uint64_t Module::Bias(uint64_t start, uint64_t file_offset) {
  const std::lock_guard lock(file_mutex_);
  OpenFile();
  if (file_) {
    for (const Elf64_Phdr& segment : file_->segments()) {
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
          file_offset < segment.p_offset + segment.p_filesz) {
        return start - file_offset + segment.p_offset - segment.p_vaddr;
      }
    }
  }
  return start - file_offset;
}

uint64_t Module::DescribedFunctionStart(uint64_t address) const {
  const auto after = std::upper_bound(function_starts_.begin(), function_starts_.end(), address);
  return after == function_starts_.begin() ? 0 : *std::prev(after);
}

const CodeSite* Module::SiteAt(uint64_t address) {
  const std::lock_guard lock(mutex_);
  if (const auto known = sites_.find(address); known != sites_.end()) return &known->second;
  {
    const std::lock_guard file_lock(file_mutex_);
    OpenFile();
  }
  if (!file_ || sites_.size() >= kMaxModuleSites || text_bytes_ > kMaxModuleTextBytes) {
    return &unknown_site_;
  }
  if (!symbols_) LoadTables();

  CodeSite& site = sites_[address];
  site.rule = FrameRule::Find(frame_table_, address);
  uint64_t start = site.rule ? DescribedFunctionStart(address) : 0;
  if (!site.rule && debug_info_) site.rule = FrameRule::Find(debug_info_->frame_table(), address);
  // A library's entry is only the start of its code.
  if (!site.rule && BaseName(path_).starts_with("ld-") &&
      address - file_->entry() < kEntryCodeBytes) {
    site.rule = FrameRule{.outermost = true};
    start = file_->entry();
  }
  const std::optional<FunctionSymbols::Function> symbol = symbols_->Find(address, start);
  if (symbol) start = symbol->start;
  std::string* function = FunctionAt(start);
  if (function->empty()) {
    *function = symbol ? ToUtf8(Demangle(symbol->name)) : BaseName(path_);
    if (!symbol && start != 0) *function += Format("+{:#x}", start);
  }
  site.function = function;
  NameSite(address, *function, &site);
  ReadCode(address, start, &site);
  return &site;
}

void Module::NameSite(uint64_t address, const std::string& function, CodeSite* site) {
  for (const DebugInfo::Place& place :
       debug_info_ ? debug_info_->Find(address) : std::vector<DebugInfo::Place>(1)) {
    const bool inlined = !place.inlined_function.empty();
    site->frames.push_back(
        InternFrame({.name = inlined ? ToUtf8(Demangle(place.inlined_function)) : function,
                     .file = ToUtf8(place.file),
                     .line = place.line}));
  }
}

void Module::ReadCode(uint64_t address, uint64_t function_start, CodeSite* site) {
  const std::string call = file_->ReadAtAddress(address + 1 - kLongestCallBytes, kLongestCallBytes);
  site->ends_call = EndsWithCall(call);
  if (const std::optional<int64_t> distance = DirectCallDistance(call)) {
    site->callee = FunctionAt(address + 1 + *distance);
  }
  if (!site->rule || site->rule->cfa_register != Registers::kRbp || function_start == 0) return;
  int64_t lowest_saved = 0;
  for (const FrameRule::Saved& saved : site->rule->saved) {
    lowest_saved = std::min(lowest_saved, saved.offset);
  }
  const uint64_t before = std::min(address - function_start, kPrologueSearchBytes);
  site->frame_bytes = LocalsBytes(file_->ReadAtAddress(function_start, before)) - lowest_saved;
}

const Frame* Module::InternFrame(Frame frame) {
  frame.module = path_;
  auto owned = std::make_unique<Frame>(std::move(frame));
  const auto [known, added] = frames_.try_emplace({owned->line, owned->name, owned->file});
  if (added) {
    text_bytes_ += owned->name.size() + owned->file.size() + path_.size() + sizeof(Frame);
    known->second = std::move(owned);
  }
  return known->second.get();
}

std::optional<uint64_t> Module::FindSymbol(std::string_view name) {
  const std::lock_guard lock(file_mutex_);
  if (const auto known = definitions_.find(name); known != definitions_.end()) return known->second;
  const bool was_closed = !opened_ && !fd_.valid();
  OpenFile();
  std::optional<uint64_t> address;
  if (file_) {
    address = FindDefinition(*file_, SHT_DYNSYM, name);
    const bool is_program =
        file_->FindSection(".interp") != nullptr || file_->FindSection(".dynamic") == nullptr;
    if (!address && is_program) address = FindDefinition(*file_, SHT_SYMTAB, name);
  }
  // A search visits every module, and must not use up the agent's descriptors.
  if (was_closed && !address) {
    file_.reset();
    opened_ = false;
  }
  definitions_.emplace(name, address);
  return address;
}

}  // namespace warpline::agent
