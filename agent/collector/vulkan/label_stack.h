#pragma once

#include "agent/collector/vulkan/names.h"
#include "agent/collector/vulkan/script.h"

namespace warpline::collector::vulkan {

// The debug labels that are open on one queue. A queue's own labels and its command buffers' are
// each balanced, but need not nest within each other.
class LabelStack {
 public:
  // Deeper labels are counted and not kept.
  static constexpr size_t kMaxDepth = 32;

  struct Label {
    Name name;
    bool on_queue = false;
    bool is_frame = false;
    // 0 until the GPU has done something inside it.
    int64_t start_ns = 0;
    // Of the submission in which it started.
    uint32_t correlation = 0;
    // How many render passes it has named.
    uint32_t passes = 0;
  };

  // False if it is too deep.
  bool Push(const Step& step, std::string_view name) {
    // One inside a label that was too deep is too, even if the other kind has made room since.
    if (uint32_t& excess = excess_[step.on_queue ? 1 : 0]; size_ == kMaxDepth || excess > 0) {
      ++excess;
      return false;
    }
    Label& label = labels_[size_++] = {.on_queue = step.on_queue, .is_frame = step.is_frame};
    label.name.Set(name);
    return true;
  }

  // Calls `use(label, path)` with the label that ends, unless there is none or it was too deep.
  template <typename Use>
  void Pop(bool on_queue, Use use) {
    if (uint32_t& excess = excess_[on_queue ? 1 : 0]; excess > 0) {
      --excess;
      return;
    }
    size_t end = size_;
    while (end > 0 && labels_[end - 1].on_queue != on_queue) --end;
    if (end == 0) return;
    use(labels_[end - 1], PathOf(end - 1));
    std::copy(labels_.begin() + end, labels_.begin() + size_--, labels_.begin() + end - 1);
  }

  // Gives a start to those that have none.
  void Start(int64_t time_ns, uint32_t correlation) {
    for (size_t i = size_; i > 0 && labels_[i - 1].start_ns == 0; --i) {
      labels_[i - 1].start_ns = time_ns;
      labels_[i - 1].correlation = correlation;
    }
  }

  // The innermost, unless it marks the frame. Null if there is none.
  Label* Innermost() {
    return size_ > 0 && !labels_[size_ - 1].is_frame ? &labels_[size_ - 1] : nullptr;
  }
  size_t size() const { return size_; }

 private:
  // The frame's label is left out, as it often holds the frame's number.
  std::string_view PathOf(size_t last) {
    char* end = path_.data();
    for (size_t i = 0; i <= last; ++i) {
      if (i < last && labels_[i].is_frame) continue;
      const std::string_view name = labels_[i].name.text();
      end = std::copy(name.begin(), name.end(), end);
      if (i < last) *end++ = '/';
    }
    return {path_.data(), static_cast<size_t>(end - path_.data())};
  }

  std::array<Label, kMaxDepth> labels_;
  size_t size_ = 0;
  // For command buffers' labels and the queue's.
  std::array<uint32_t, 2> excess_{};
  std::array<char, kMaxDepth*(kMaxNameBytes + 1)> path_;
};

}  // namespace warpline::collector::vulkan
