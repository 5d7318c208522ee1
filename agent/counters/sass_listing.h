#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/text.h"

namespace warpline::agent {

struct SassLine {
  // From the start of its section, which may hold a kernel and the functions that it calls.
  uint32_t offset = 0;
  std::string text;
  // A position in SassListing::files().
  uint32_t file = 0;
  uint32_t line = 0;
  // The code was inlined from the CUDA Toolkit or Triton, and this is the line that called it.
  bool at_caller = false;
};

// What `nvdisasm --print-code --print-line-info-inline` prints. Unknown lines are skipped.
class SassListing {
 public:
  static SassListing Parse(std::string_view output);

  // From the function's first instruction to the end of its section. Empty if it is not listed.
  std::span<const SassLine> From(std::string_view function) const;
  // The first is empty, for instructions without line information.
  const std::vector<std::string>& files() const { return files_; }

 private:
  struct Start {
    size_t section;
    size_t line;
  };

  std::vector<std::vector<SassLine>> sections_;
  TextMap<Start> starts_;
  std::vector<std::string> files_ = {""};
};

}  // namespace warpline::agent
