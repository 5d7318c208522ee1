#include "agent/cpu/own_frames.h"

#include <algorithm>

namespace warpline::agent {
namespace {

constexpr const char* kPreloadedFile = "libwarpline_osrt.so";

bool IsPreloaded(const Frame* frame) { return frame->module.ends_with(kPreloadedFile); }

// Only debug information gives this inlined function a frame.
bool IsWrappersTimer(const Frame* frame) {
  return IsPreloaded(frame) && frame->name.find("TimeCall") != std::string::npos;
}

// A wrapper has the C library's name for its call. The rest have C++ names, or a file's if
// stripped.
bool IsOwnWork(const Frame* frame) {
  return IsPreloaded(frame) && frame->name.find_first_of(":.") != std::string::npos;
}

}  // namespace

void FoldOwnFrames(CallStack* stack) {
  static const Frame kOwnWork = {.name = "[Warpline]", .module = kPreloadedFile};
  std::vector<const Frame*>& frames = stack->frames;
  std::erase_if(frames, IsWrappersTimer);
  const auto outermost = std::find_if(frames.rbegin(), frames.rend(), IsOwnWork);
  if (outermost == frames.rend()) return;
  *outermost = &kOwnWork;
  frames.erase(frames.begin(), outermost.base() - 1);
}

}  // namespace warpline::agent
