#pragma once

#include <sys/stat.h>
#include <sys/syscall.h>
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
    if (!Identify(fd, &file)) return;
    device_ = file.st_dev;
    inode_ = file.st_ino;
    fd_ = fd;
  }

  // Negative once the number stands for another file, or for none.
  int Get() const {
    struct stat file {};
    const bool same = Identify(fd_, &file) && file.st_dev == device_ && file.st_ino == inode_;
    return same ? fd_ : -1;
  }

  void Close() {
    if (Get() >= 0) close(fd_);
    fd_ = -1;
  }

 private:
  // glibc has fstat as a function only from 2.33.
  static bool Identify(int fd, struct stat* file) {
    return fd >= 0 && syscall(SYS_fstat, fd, file) == 0;
  }

  int fd_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

}  // namespace warpline::collector
