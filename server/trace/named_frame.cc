#include "server/trace/named_frame.h"

#include <string>

namespace warpline::server {
namespace {

constexpr size_t kMaxFrameNameBytes = 1000;
constexpr size_t kMaxFramePathBytes = 300;

bool ContinuesCodePoint(char byte) { return (byte & 0xc0) == 0x80; }

std::string StartOfName(std::string_view name) {
  if (name.size() <= kMaxFrameNameBytes) return std::string(name);
  size_t size = kMaxFrameNameBytes;
  while (size > 0 && ContinuesCodePoint(name[size])) --size;
  return std::string(name.substr(0, size)) + "…";
}

std::string EndOfPath(std::string_view path) {
  if (path.size() <= kMaxFramePathBytes) return std::string(path);
  size_t start = path.size() - kMaxFramePathBytes;
  while (start < path.size() && ContinuesCodePoint(path[start])) ++start;
  return "…" + std::string(path.substr(start));
}

}  // namespace

v1::NamedFrame FrameForReply(v1::FrameKind kind, std::string_view name, std::string_view module,
                             std::string_view file, uint32_t line) {
  v1::NamedFrame frame;
  frame.set_kind(kind);
  frame.set_name(StartOfName(name));
  frame.set_module(EndOfPath(module));
  frame.set_file(EndOfPath(file));
  frame.set_line(line);
  return frame;
}

}  // namespace warpline::server
