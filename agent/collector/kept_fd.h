#pragma once

#include <sys/stat.h>
#include <unistd.h>

namespace warpline::collector {

// A descriptor kept in a program that may close it, and then reuse its number for a file of its
// own.
class KeptFd {
 public:
  // A negative `fd` keeps nothing.
  void Keep(int fd) {
    Close();
    struct stat file {};
    if (fd < 0 || fstat(fd, &file) != 0) return;
    device_ = file.st_dev;
    inode_ = file.st_ino;
    fd_ = fd;
  }

  // Negative once the number stands for another file, or for none.
  int Get() const {
    struct stat file {};
    const bool same =
        fd_ >= 0 && fstat(fd_, &file) == 0 && file.st_dev == device_ && file.st_ino == inode_;
    return same ? fd_ : -1;
  }

  void Close() {
    if (Get() >= 0) close(fd_);
    fd_ = -1;
  }

 private:
  int fd_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

}  // namespace warpline::collector
