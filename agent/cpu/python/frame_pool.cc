#include "agent/cpu/python/frame_pool.h"

#include "common/text.h"

namespace warpline::agent {

const Frame* PythonFramePool::Get(std::string_view name, std::string_view file, uint32_t line) {
  constexpr size_t kMaxFrames = 200'000;
  const Place key{line, name, file};
  if (const auto known = frames_.find(key); known != frames_.end()) return &known->second;
  if (frames_.size() >= kMaxFrames) return &overflow_;
  Frame frame{v1::FRAME_KIND_PYTHON, ToUtf8(name), "", ToUtf8(file), line};
  return &frames_.emplace(key, std::move(frame)).first->second;
}

}  // namespace warpline::agent
