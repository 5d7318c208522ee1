#pragma once

#include <pthread.h>

#include <cstdint>
#include <cstdlib>
#include <type_traits>
#include <utility>

namespace warpline::collector {

template <typename Handle>
uint64_t KeyOf(Handle handle) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<uintptr_t>(handle);
  } else {
    return handle;
  }
}

// What a layer knows of an API's objects, by their handles, for any thread. `Value{}` means none.
// It has no destructor, so it may be static; any other owner calls Clear.
template <typename Value>
class HandleMap {
  static_assert(std::is_trivially_copyable_v<Value>);

 public:
  template <typename Handle>
  Value Get(Handle handle) const {
    pthread_rwlock_rdlock(&lock_);
    const Value value = size_ != 0 ? slots_[PlaceOf(KeyOf(handle))].value : Value{};
    pthread_rwlock_unlock(&lock_);
    return value;
  }

  // False for a null handle, or if memory is short.
  template <typename Handle>
  bool Put(Handle handle, const Value& value) {
    const uint64_t key = KeyOf(handle);
    pthread_rwlock_wrlock(&lock_);
    const bool fits = key != 0 && (size_ < capacity_ / 2 || Grow());
    if (fits && std::exchange(slots_[PlaceOf(key)], {key, value}).key == 0) ++size_;
    pthread_rwlock_unlock(&lock_);
    return fits;
  }

  // Removes it. Do so before the driver destroys the object, and may give its handle to another.
  template <typename Handle>
  Value Take(Handle handle) {
    pthread_rwlock_wrlock(&lock_);
    const Value value = size_ != 0 ? Remove(PlaceOf(KeyOf(handle))) : Value{};
    pthread_rwlock_unlock(&lock_);
    return value;
  }

  // `visit` must not use the map.
  template <typename Visit>
  void ForEach(Visit visit) const {
    pthread_rwlock_rdlock(&lock_);
    for (size_t i = 0; i < capacity_; ++i) {
      if (slots_[i].key != 0) visit(slots_[i].value);
    }
    pthread_rwlock_unlock(&lock_);
  }

  // For the last user.
  void Clear() {
    std::free(slots_);
    *this = {};
  }

 private:
  struct Slot {
    uint64_t key = 0;
    Value value{};
  };

  size_t HomeOf(uint64_t key) const { return (key * 0x9E3779B97F4A7C15 >> 32) & (capacity_ - 1); }
  size_t After(size_t place) const { return (place + 1) & (capacity_ - 1); }

  // Its slot, or the empty one that it would get.
  size_t PlaceOf(uint64_t key) const {
    size_t place = HomeOf(key);
    while (slots_[place].key != 0 && slots_[place].key != key) place = After(place);
    return place;
  }

  bool Grow() {
    const size_t capacity = capacity_ != 0 ? capacity_ * 2 : 16;
    auto* slots = static_cast<Slot*>(std::malloc(capacity * sizeof(Slot)));
    if (slots == nullptr) return false;
    for (size_t i = 0; i < capacity; ++i) slots[i] = {};
    Slot* old_slots = std::exchange(slots_, slots);
    const size_t old_capacity = std::exchange(capacity_, capacity);
    for (size_t i = 0; i < old_capacity; ++i) {
      if (old_slots[i].key != 0) slots_[PlaceOf(old_slots[i].key)] = old_slots[i];
    }
    std::free(old_slots);
    return true;
  }

  // Later slots move up into the hole, so that no search stops short of them.
  Value Remove(size_t hole) {
    const Slot removed = std::exchange(slots_[hole], {});
    if (removed.key == 0) return {};
    --size_;
    for (size_t place = After(hole); slots_[place].key != 0; place = After(place)) {
      const size_t mask = capacity_ - 1;
      if (((place - HomeOf(slots_[place].key)) & mask) < ((place - hole) & mask)) continue;
      slots_[hole] = std::exchange(slots_[place], {});
      hole = place;
    }
    return removed.value;
  }

  mutable pthread_rwlock_t lock_ = PTHREAD_RWLOCK_INITIALIZER;
  Slot* slots_ = nullptr;
  size_t capacity_ = 0;
  size_t size_ = 0;
};

}  // namespace warpline::collector
