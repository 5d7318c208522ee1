#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace warpline::collector {

// The buffers that CUPTI fills. Each is zeroed when it is returned, off the program's threads.
// It takes no lock, so CUPTI may call it from anywhere.
class BufferPool {
 public:
  // CUPTI hands a buffer back only when all its kernels have ended, so the size bounds what a
  // killed program loses: about 2,000 launches.
  static constexpr size_t kBufferBytes = size_t{512} << 10;
  static constexpr size_t kKeptBuffers = 64;
  static constexpr size_t kMaxBuffers = 4096;

  // CUPTI before 12.9 crashes if it is refused a buffer, so when the kept ones are all out this
  // maps one that lives only until it is returned. Null only if the system has no memory left.
  uint8_t* Take();
  // False for a buffer that another CUPTI client supplied.
  bool Owns(const uint8_t* buffer) const;
  void Return(uint8_t* buffer, size_t used_bytes);
  // After cuptiFinalize, which forgets the buffers that it holds.
  void ReturnAll();

  // Takes are numbered from 0, and this is the next one's number.
  uint64_t takes() const { return takes_; }
  // Whether a buffer from one of the takes `from` up to `to` has not been returned.
  bool AnyOut(uint64_t from, uint64_t to) const;

 private:
  struct Slot {
    std::atomic<bool> taken;
    std::atomic<uint8_t*> buffer;
    // The take's number plus one, while the buffer is out.
    std::atomic<uint64_t> take;
  };

  // kMaxBuffers if there is none.
  size_t IndexOf(const uint8_t* buffer) const;

  std::array<Slot, kMaxBuffers> slots_{};
  std::atomic<uint64_t> takes_{};
};

}  // namespace warpline::collector
