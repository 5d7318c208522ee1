#pragma once

#include <array>
#include <map>
#include <string_view>
#include <vector>

#include "common/text.h"
#include "warpline/v1/cpu.pb.h"

namespace warpline::server::flame {

// Numbers functions, so that those of two reports match. It keeps its own copy of each text.
class FunctionTable {
 public:
  struct Place {
    v1::FrameKind kind = v1::FRAME_KIND_MISSING;
    // Each is from Text, in which 0 is the empty one.
    uint32_t name = 0;
    uint32_t module = 0;
    uint32_t file = 0;
    uint32_t line = 0;
  };

  FunctionTable() { Text(""); }

  uint32_t Text(std::string_view text);
  // Places with an equal `identity` are one function, which is shown as the first of them.
  uint32_t Find(const Place& identity, const Place& shown);
  uint32_t Find(v1::FrameKind kind, std::string_view name);
  void SetLine(uint32_t function, uint32_t line) { shown_[function].line = line; }

  size_t size() const { return shown_.size(); }
  v1::NamedFrame Describe(uint32_t function) const;

 private:
  TextMap<uint32_t> text_ids_;
  std::vector<std::string_view> texts_;
  std::map<std::array<uint32_t, 5>, uint32_t> ids_;
  std::vector<Place> shown_;
};

}  // namespace warpline::server::flame
