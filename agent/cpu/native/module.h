#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "agent/cpu/frame.h"
#include "agent/cpu/native/debug_info.h"
#include "agent/cpu/native/frame_rule.h"
#include "agent/cpu/native/process_files.h"
#include "agent/cpu/native/symbols.h"

namespace warpline::agent {

// All that is known of one address in a module. A return address is looked up less one, which is
// within its call even if that is its function's last instruction.
struct CodeSite {
  std::optional<FrameRule> rule;
  // Innermost first: functions that were inlined, then the one that holds them.
  std::vector<const Frame*> frames;
  // Equal for the sites of one function. Null where the module could not be read.
  const void* function = nullptr;
  // Whether it may be the last byte of a call, and the function that this call names, if any.
  bool ends_call = true;
  const void* callee = nullptr;
  // From the stack pointer to the CFA by the function's prologue, if the rule needs rbp. Else 0.
  uint64_t frame_bytes = 0;
};

// A mapping's path, without the kernel's mark on a deleted file.
std::string ModulePath(std::string_view path);

// A program or library, read when it is first needed. Thread-safe.
class Module {
 public:
  // Where to find the file.
  struct Origin {
    std::shared_ptr<const ProcessRoot> root;
    pid_t pid = 0;
    Mapping mapping;
  };

  // Without `fd` the file is opened later, if there is a root. `dwarf_budget` is the bytes of
  // debugging information that the run may still load.
  Module(Origin origin, UniqueFd fd, std::atomic<int64_t>* dwarf_budget);
  ~Module();

  const std::string& path() const { return path_; }
  // What the loader added to the file's addresses, if it mapped `file_offset` at `start`.
  uint64_t Bias(uint64_t start, uint64_t file_offset);
  // The site lives as long as the module.
  const CodeSite* SiteAt(uint64_t address);
  std::optional<uint64_t> FindSymbol(std::string_view name);

 private:
  void OpenFile();
  void LoadTables();
  void LoadDebugInfo();
  std::unique_ptr<ElfFile> OpenDebugFile(const std::string& build_id,
                                         std::vector<std::string> paths) const;
  uint64_t DescribedFunctionStart(uint64_t address) const;
  // Its name is empty until a site in it is named.
  std::string* FunctionAt(uint64_t start) { return &functions_[start]; }
  void NameSite(uint64_t address, const std::string& function, CodeSite* site);
  void ReadCode(uint64_t address, uint64_t function_start, CodeSite* site);
  const Frame* InternFrame(Frame frame);

  const Origin origin_;
  const std::string path_;
  std::atomic<int64_t>* const dwarf_budget_;

  // Bias and FindSymbol take only this, so that reading a Python stack never waits for debugging
  // information to load. Once SiteAt has opened the file, it stays open.
  std::mutex file_mutex_;
  UniqueFd fd_;
  bool opened_ = false;
  std::unique_ptr<ElfFile> file_;
  std::map<std::string, std::optional<uint64_t>, std::less<>> definitions_;

  std::mutex mutex_;
  std::unique_ptr<ElfFile> debug_file_;
  std::unique_ptr<ElfFile> shared_debug_file_;
  std::unique_ptr<DebugInfo> debug_info_;
  Dwarf_CFI* frame_table_ = nullptr;
  // .eh_frame_hdr's sorted list.
  std::vector<uint64_t> function_starts_;
  std::optional<FunctionSymbols> symbols_;
  std::unordered_map<uint64_t, std::string> functions_;
  std::unordered_map<uint64_t, CodeSite> sites_;
  CodeSite unknown_site_;
  // The keys view their frames' texts.
  std::map<std::tuple<uint32_t, std::string_view, std::string_view>, std::unique_ptr<Frame>>
      frames_;
  size_t text_bytes_ = 0;
};

}  // namespace warpline::agent
