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
  std::map<std::tuple<uint32_t, std::string, std::string>, Frame, std::less<>> frames_;
  Frame overflow_{v1::FRAME_KIND_MISSING, "[too many Python frames]", "", "", 0};
};

}  // namespace warpline::agent
