#pragma once

#include <cstdint>
#include <deque>
#include <utility>

namespace warpline::agent {

// Tells a brief id from one that a ReportWriter gave out itself.
constexpr uint32_t kBriefBit = uint32_t{1} << 31;

// Entries that are forgotten in the order in which they came. Their ids wrap around.
template <typename Entry>
class BriefTable {
 public:
  uint32_t Add(Entry entry, uint32_t generation) {
    entries_.push_back({std::move(entry), generation});
    return kBriefBit | ((first_ + entries_.size() - 1) & kMask);
  }

  // Null if it has been forgotten, or if `id` is not brief.
  const Entry* Find(uint32_t id) const {
    const size_t index = (id - first_) & kMask;
    return (id & ~kMask) == kBriefBit && index < entries_.size() ? &entries_[index].first : nullptr;
  }

  void ForgetBefore(uint32_t generation) {
    for (; !entries_.empty() && entries_.front().second < generation; ++first_) {
      entries_.pop_front();
    }
  }

 private:
  // It leaves out a bit, so that no id is ReportWriter::kNoRoom.
  static constexpr uint32_t kMask = (uint32_t{1} << 30) - 1;

  std::deque<std::pair<Entry, uint32_t>> entries_;
  uint32_t first_ = 0;
};

}  // namespace warpline::agent
