#include "common/output_log.h"

#include <cstdint>
#include <cstring>

namespace warpline {
namespace {

constexpr uint32_t kStderrBit = 1U << 31;

}  // namespace

std::string EncodeOutputFrame(const OutputFrame& frame) {
  const uint32_t header = frame.data.size() | (frame.is_stderr ? kStderrBit : 0);
  return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(frame.data);
}

std::vector<OutputFrame> TakeOutputFrames(std::string_view* log) {
  std::vector<OutputFrame> frames;
  uint32_t header = 0;
  while (log->size() >= sizeof header) {
    std::memcpy(&header, log->data(), sizeof header);
    const size_t size = header & ~kStderrBit;
    if (log->size() - sizeof header < size) break;
    frames.push_back({(header & kStderrBit) != 0, log->substr(sizeof header, size)});
    log->remove_prefix(sizeof header + size);
  }
  return frames;
}

}  // namespace warpline
