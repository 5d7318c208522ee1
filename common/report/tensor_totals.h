// When a framework's event needs a SLICE_KIND_RESERVATION. The collector includes this too.
#pragma once

#include <cstdint>

namespace warpline {

// What a reader of the report knows of one process's tensors on one GPU.
class TensorTotals {
 public:
  // Takes the next event, with the framework's own totals after it. Returns whether those must be
  // stated, because they do not follow from the events so far.
  bool Advance(int64_t change_bytes, uint64_t allocated_bytes, uint64_t reserved_bytes) {
    const bool follows = known_ && reserved_bytes == reserved_bytes_ &&
                         allocated_bytes == allocated_bytes_ + static_cast<uint64_t>(change_bytes);
    known_ = true;
    allocated_bytes_ = allocated_bytes;
    reserved_bytes_ = reserved_bytes;
    return !follows;
  }

 private:
  bool known_ = false;
  uint64_t allocated_bytes_ = 0;
  uint64_t reserved_bytes_ = 0;
};

}  // namespace warpline
