#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "agent/cpu/frame.h"

namespace warpline::agent {

// Owns Python frames, one for each place.
class PythonFramePool {
 public:
  // The texts may hold any bytes. A program that compiles code without end fills the pool, and
  // its later places share a frame that says so.
  const Frame* Get(std::string_view name, std::string_view file, uint32_t line);

 private:
  using Place = std::tuple<uint32_t, std::string_view, std::string_view>;
  // Finds a place without copying its texts. Clang 14 cannot do so with std::less<>.
  struct ByPlace {
    using is_transparent = void;
    bool operator()(const Place& a, const Place& b) const { return a < b; }
  };

  std::map<std::tuple<uint32_t, std::string, std::string>, Frame, ByPlace> frames_;
  Frame overflow_{v1::FRAME_KIND_MISSING, "[too many Python frames]", "", "", 0};
};

}  // namespace warpline::agent
