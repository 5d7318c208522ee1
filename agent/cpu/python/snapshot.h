#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <cstdint>
#include <string>
#include <vector>

namespace warpline::agent {

// Copies many pieces of another process's memory with one system call, in the order of Add.
class MemorySnapshot {
 public:
  explicit MemorySnapshot(pid_t pid) : pid_(pid) {}

  void Clear();
  // Returns the piece's index: they count from 0.
  size_t Add(uint64_t address, size_t size);
  // Copies the pieces that were added since the last call.
  void Fetch();
  // Null if the piece could not be read. Valid until the next Add.
  const char* Get(size_t index) const;
  // All three at once.
  const char* Read(uint64_t address, size_t size);

  // The kernel refused the last Fetch, whatever its addresses.
  bool denied() const { return denied_; }

 private:
  struct Piece {
    size_t offset = 0;
    bool read = false;
  };

  pid_t pid_;
  std::vector<iovec> remote_;
  std::vector<Piece> pieces_;
  size_t fetched_ = 0;
  // Never shrinks, so that it is not zeroed again for each sample.
  std::string bytes_;
  size_t used_ = 0;
  bool denied_ = false;
};

}  // namespace warpline::agent
