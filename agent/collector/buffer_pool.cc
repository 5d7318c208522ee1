#include "agent/collector/buffer_pool.h"

#include <algorithm>
#include <cstring>

#include "agent/collector/guest.h"

namespace warpline::collector {

uint8_t* BufferPool::Take() {
  for (Slot& slot : slots_) {
    if (slot.taken.exchange(true)) continue;
    if (slot.buffer == nullptr) slot.buffer = static_cast<uint8_t*>(MapPages(kBufferBytes));
    uint8_t* buffer = slot.buffer;
    if (buffer == nullptr) {
      slot.taken = false;
    } else {
      slot.take = takes_.fetch_add(1) + 1;
    }
    return buffer;
  }
  return nullptr;
}

size_t BufferPool::IndexOf(const uint8_t* buffer) const {
  const auto holds = [buffer](const Slot& slot) { return slot.buffer == buffer; };
  return std::find_if(slots_.begin(), slots_.end(), holds) - slots_.begin();
}

bool BufferPool::Owns(const uint8_t* buffer) const {
  return buffer != nullptr && IndexOf(buffer) < kMaxBuffers;
}

void BufferPool::Return(uint8_t* buffer, size_t used_bytes) {
  const size_t index = IndexOf(buffer);
  if (index < kKeptBuffers) {
    std::memset(buffer, 0, std::min(used_bytes, kBufferBytes));
  } else {
    slots_[index].buffer = nullptr;
    munmap(buffer, kBufferBytes);
  }
  slots_[index].take = 0;
  slots_[index].taken = false;
}

void BufferPool::ReturnAll() {
  for (Slot& slot : slots_) {
    uint8_t* buffer = slot.buffer;
    if (buffer == nullptr) continue;
    // This zeroes it, and gives the program its memory back.
    const bool zeroed = madvise(buffer, kBufferBytes, MADV_DONTNEED) == 0;
    if (slot.taken) Return(buffer, zeroed ? 0 : kBufferBytes);
  }
}

bool BufferPool::AnyOut(uint64_t from, uint64_t to) const {
  return std::any_of(slots_.begin(), slots_.end(), [from, to](const Slot& slot) {
    const uint64_t take = slot.take;
    return take > from && take <= to;
  });
}

}  // namespace warpline::collector
