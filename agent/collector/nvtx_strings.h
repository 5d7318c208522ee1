// The text that NVTX calls carry.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace warpline::collector {

// An immortal string. NVTX's domain and string handles point to these, so they need no table in
// the agent and still hold in a forked child.
struct RegisteredText {
  std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), size}; }

  const RegisteredText* next;
  size_t size;
};

// Equal texts give the same pointer; null if memory runs out. It takes no lock.
const RegisteredText* RegisterText(std::string_view text);

// A wide string as UTF-8, cut to fit.
class NarrowText {
 public:
  explicit NarrowText(const wchar_t* wide);
  std::string_view text() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, 1024> bytes_;
  size_t size_ = 0;
};

}  // namespace warpline::collector
