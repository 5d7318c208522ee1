#pragma once

#include <fcntl.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/status.h"

namespace warpline {

// The size of one piece of a file on the network: a quarter of gRPC's message limit.
constexpr size_t kTransferBytes = size_t{1} << 20;

// "`what`: <strerror(errno)>", with the nearest code.
Status ErrnoError(std::string_view what);

class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~UniqueFd() { Close(); }

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }
  void Close();

 private:
  int fd_ = -1;
};

struct Pipe {
  static Result<Pipe> Create();
  UniqueFd read;
  UniqueFd write;
};

// An open file whose errors name it. It is closed on exec.
class File {
 public:
  static Result<File> Open(const std::string& path, int flags, mode_t mode = 0600);

  const std::string& path() const { return path_; }
  Result<uint64_t> Size() const;
  // Returns less than `size` only at the end of the file.
  Result<std::string> ReadAt(uint64_t offset, size_t size) const;
  Status WriteAt(uint64_t offset, std::string_view data) const;
  Status Sync() const;

  // An exclusive lock that lasts until the file is closed or the process dies.
  void Lock() const;
  bool TryLock() const;
  // Whether another open file holds the lock.
  bool IsLocked() const;

 private:
  File(UniqueFd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}

  UniqueFd fd_;
  std::string path_;
};

Status WriteAll(int fd, std::string_view data);
Result<std::string> ReadAll(int fd);
// Works on /proc, whose files state no size.
Result<std::string> ReadFile(const std::string& path);
// After a crash `path` holds the old contents or the new, never a part. Only its owner can read it.
Status WriteFileDurably(const std::string& path, std::string_view data);
Status RenameDurably(const std::string& from, const std::string& to);

bool Exists(const std::string& path);
// 0 if there is no such file.
uint64_t FileSize(const std::string& path);
// Only the owner can enter the directories that this makes.
Status MakeDirectories(const std::string& path);
// Sorted names; empty if the directory cannot be read.
std::vector<std::string> ListDirectory(const std::string& path);
void RemoveTree(const std::string& path);
std::string DirectoryOf(const std::string& path);
std::string BaseName(const std::string& path);

// A new directory under TMPDIR, removed with this object.
class TemporaryDirectory {
 public:
  static Result<TemporaryDirectory> Create();
  TemporaryDirectory(TemporaryDirectory&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  TemporaryDirectory& operator=(TemporaryDirectory&& other) noexcept {
    path_.swap(other.path_);
    return *this;
  }
  ~TemporaryDirectory();

  const std::string& path() const { return path_; }
  // Leaves the directory in place, and returns its path.
  std::string Keep() { return std::exchange(path_, {}); }

 private:
  explicit TemporaryDirectory(std::string path) : path_(std::move(path)) {}
  std::string path_;
};

}  // namespace warpline
