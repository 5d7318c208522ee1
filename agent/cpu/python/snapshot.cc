#include "agent/cpu/python/snapshot.h"

#include <algorithm>
#include <cerrno>
#include <climits>

#include "agent/cpu/native/process_files.h"

namespace warpline::agent {

void MemorySnapshot::Clear() {
  remote_.clear();
  pieces_.clear();
  fetched_ = 0;
  used_ = 0;
}

size_t MemorySnapshot::Add(uint64_t address, size_t size) {
  remote_.push_back({reinterpret_cast<void*>(address), size});  // NOLINT(performance-no-int-to-ptr)
  pieces_.push_back({.offset = used_});
  used_ += size;
  if (bytes_.size() < used_) bytes_.resize(used_);
  return pieces_.size() - 1;
}

void MemorySnapshot::Fetch() {
  denied_ = false;
  while (fetched_ < pieces_.size()) {
    const size_t end = std::min<size_t>(pieces_.size(), fetched_ + IOV_MAX);
    const size_t offset = pieces_[fetched_].offset;
    const ssize_t copied = ReadProcessPieces(pid_, {&remote_[fetched_], end - fetched_},
                                             bytes_.data() + offset, used_ - offset);
    if (copied < 0 && errno != EFAULT) {
      denied_ = errno == EPERM || errno == EACCES || errno == ENOSYS;
      fetched_ = pieces_.size();
      return;
    }
    size_t left = std::max<ssize_t>(copied, 0);
    for (; fetched_ < end && remote_[fetched_].iov_len <= left; ++fetched_) {
      left -= remote_[fetched_].iov_len;
      pieces_[fetched_].read = true;
    }
    // The kernel stops at the first piece that is not mapped.
    if (fetched_ < end) ++fetched_;
  }
}

const char* MemorySnapshot::Get(size_t index) const {
  return pieces_[index].read ? bytes_.data() + pieces_[index].offset : nullptr;
}

const char* MemorySnapshot::Read(uint64_t address, size_t size) {
  const size_t index = Add(address, size);
  Fetch();
  return Get(index);
}

}  // namespace warpline::agent
