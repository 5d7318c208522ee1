#pragma once

#include <sys/types.h>

#include <cstdint>
#include <unordered_map>

namespace warpline::server {

// Counts the accepted sockets that are still open. gRPC does not say when it closes one, so they
// are looked at again, but only when the count matters. For one thread.
class ConnectionCount {
 public:
  // 0 for no limit.
  explicit ConnectionCount(size_t limit) : limit_(limit) {}

  // Returns by how many the open sockets, with `fd`, are past the limit.
  size_t Add(int fd);

 private:
  size_t limit_;
  // By descriptor, which is used again for other things.
  std::unordered_map<int, ino_t> inodes_;
  int64_t next_sweep_ns_ = 0;
};

}  // namespace warpline::server
