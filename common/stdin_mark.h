#pragma once

#include <unistd.h>

namespace warpline {

// Where stdin stands now, so that a program that is started again can read the same input.
class StdinMark {
 public:
  // Does nothing to a pipe or a terminal.
  void Rewind() const {
    if (offset_ >= 0) lseek(STDIN_FILENO, offset_, SEEK_SET);
  }

 private:
  off_t offset_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
};

}  // namespace warpline
