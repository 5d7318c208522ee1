// Which of a thread's ranges, or operators, were open at a time.
#pragma once

#include <cstdint>
#include <vector>

#include "server/trace/trace.h"

namespace warpline::server::memory {

class Nesting {
 public:
  // An open slice, inside those that began before it.
  struct Node {
    const Slice* slice = nullptr;
    uint32_t parent = 0;
  };

  // `slices` are in order of start and may overlap in any way. One that begins inside 64 others is
  // left out.
  explicit Nesting(const std::vector<const Slice*>& slices);

  // The innermost, as a place in nodes(); 0 if nothing was open. A slice does not hold its end.
  uint32_t At(int64_t time_ns);
  // Each one's parent comes before it.
  const std::vector<Node>& nodes() const { return nodes_; }

 private:
  struct Change {
    int64_t time_ns;
    uint32_t node;
  };

  void CloseUntil(int64_t time_ns, std::vector<uint32_t>* open);

  std::vector<Node> nodes_ = {{}};
  std::vector<Change> changes_;
  size_t hint_ = 0;
  // How many more nodes may be made for slices that outlast one around them.
  size_t spare_nodes_;
};

}  // namespace warpline::server::memory
