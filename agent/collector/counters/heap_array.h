#pragma once

#include <cstdlib>

namespace warpline::collector {

// Zeroed elements from malloc, in place of std::vector, which needs the C++ runtime. It has no
// destructor, since its owners last as long as the process and CUPTI may point into it until then.
template <typename Element>
class HeapArray {
 public:
  // Drops the elements that it had. False, and empty, if memory is short.
  bool Reset(size_t size = 0) {
    std::free(data_);
    data_ = size != 0 ? static_cast<Element*>(std::calloc(size, sizeof(Element))) : nullptr;
    size_ = data_ != nullptr ? size : 0;
    return size_ == size;
  }

  Element* data() const { return data_; }
  size_t size() const { return size_; }
  Element& operator[](size_t index) const { return data_[index]; }

 private:
  Element* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace warpline::collector
