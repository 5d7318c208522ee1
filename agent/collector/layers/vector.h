// Heap memory without the C++ runtime. Running out of it is an answer, never an abort.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

namespace warpline::collector {

// Null if memory is short.
template <typename Object, typename... Arguments>
Object* New(Arguments&&... arguments) {
  void* place = std::malloc(sizeof(Object));
  return place != nullptr ? new (place) Object{std::forward<Arguments>(arguments)...} : nullptr;
}

template <typename Object>
void Delete(Object* object) {
  if (object != nullptr) object->~Object();
  std::free(object);
}

// One with static storage must be behind a pointer, since programs call on after destructors ran.
template <typename Element>
class Vector {
  static_assert(std::is_trivially_copyable_v<Element>);

 public:
  constexpr Vector() = default;
  Vector(const Vector&) = delete;
  Vector& operator=(const Vector&) = delete;
  ~Vector() { std::free(data_); }

  // These four change nothing if they return false.
  [[nodiscard]] bool Reserve(size_t size) {
    if (size <= capacity_) return true;
    const size_t capacity = std::max({size, capacity_ * 2, size_t{8}});
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an element may be a pointer.
    void* data = std::realloc(data_, capacity * sizeof(Element));
    if (data == nullptr) return false;
    data_ = static_cast<Element*>(data);
    capacity_ = capacity;
    return true;
  }
  [[nodiscard]] bool Append(std::span<const Element> elements) {
    if (!Reserve(size_ + elements.size())) return false;
    std::copy(elements.begin(), elements.end(), end());
    size_ += elements.size();
    return true;
  }
  [[nodiscard]] bool Push(Element element) { return Append({&element, 1}); }
  // New elements are zeroed.
  [[nodiscard]] bool Resize(size_t size) {
    if (!Reserve(size)) return false;
    if (size > size_) std::fill(end(), data_ + size, Element{});
    size_ = size;
    return true;
  }

  Element Pop() { return data_[--size_]; }
  // Keeps the memory.
  void Truncate(size_t size = 0) { size_ = std::min(size_, size); }
  void Erase(size_t index) {
    std::copy(data_ + index + 1, end(), data_ + index);
    --size_;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Element* data() const { return data_; }
  Element* begin() const { return data_; }
  Element* end() const { return data_ + size_; }
  Element& back() const { return data_[size_ - 1]; }
  Element& operator[](size_t index) const { return data_[index]; }

 private:
  Element* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace warpline::collector
