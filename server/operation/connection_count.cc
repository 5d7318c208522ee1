#include "server/operation/connection_count.h"

#include <sys/stat.h>

#include "common/clock.h"

namespace warpline::server {
namespace {

ino_t InodeOfSocket(int fd) {
  struct stat facts {};
  return fstat(fd, &facts) == 0 && S_ISSOCK(facts.st_mode) ? facts.st_ino : 0;
}

}  // namespace

size_t ConnectionCount::Add(int fd) {
  if (limit_ == 0) return 0;
  inodes_[fd] = InodeOfSocket(fd);
  if (inodes_.size() > limit_ && MonotonicNs() >= next_sweep_ns_) {
    std::erase_if(inodes_, [](const auto& one) { return InodeOfSocket(one.first) != one.second; });
    // About ten times what the sweep took, so that a flood cannot keep this thread sweeping.
    next_sweep_ns_ = MonotonicNs() + static_cast<int64_t>(inodes_.size()) * 5 * kMicrosecond;
  }
  return inodes_.size() > limit_ ? inodes_.size() - limit_ : 0;
}

}  // namespace warpline::server
