#pragma once

#include <array>
#include <cstdint>

namespace warpline::collector {

// Keeps the processes of a run from asking CUPTI for one GPU's counters at once, which has crashed
// a program that was sampling. It is a bound abstract socket, and so ends with its process.
class GpuClaim {
 public:
  // False if another process, or another context, has the GPU.
  bool Take(uint32_t device);
  // Also for a forked child, which must not keep its parent's claim alive.
  void Drop();

 private:
  // The descriptor plus one, so that a zeroed object holds none.
  int fd_plus_one_ = 0;
  std::array<char, 48> name_{};
};

}  // namespace warpline::collector
