// A program's stdout and stderr in one append-only file, in the order in which they were read.
// Each frame is a little-endian uint32, whose top bit marks stderr and whose other bits count the
// bytes that follow.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpline {

constexpr size_t kMaxOutputFrameBytes = size_t{64} << 10;

struct OutputFrame {
  bool is_stderr = false;
  std::string_view data;
};

// `frame.data` holds at most kMaxOutputFrameBytes.
std::string EncodeOutputFrame(const OutputFrame& frame);
// Takes the whole frames off the front of `log`.
std::vector<OutputFrame> TakeOutputFrames(std::string_view* log);

}  // namespace warpline
