#include "common/file.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "common/process.h"
#include "common/text.h"

namespace warpline {

Status ErrnoError(std::string_view what) {
  const int error = errno;
  Code code = Code::kInternal;
  if (error == ENOENT) code = Code::kNotFound;
  if (error == EEXIST) code = Code::kAlreadyExists;
  if (error == EACCES || error == EPERM) code = Code::kPermissionDenied;
  if (error == ENOSPC || error == EDQUOT) code = Code::kResourceExhausted;
  return Error(code, "{}: {}", what, std::generic_category().message(error));
}

void UniqueFd::Close() {
  if (fd_ >= 0) close(std::exchange(fd_, -1));
}

Result<Pipe> Pipe::Create() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoError("cannot make a pipe");
  return Pipe{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

Result<File> File::Open(const std::string& path, int flags, mode_t mode) {
  UniqueFd fd(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd.valid()) return ErrnoError("cannot open " + path);
  return File(std::move(fd), path);
}

Result<uint64_t> File::Size() const {
  struct stat status {};
  if (fstat(fd_.get(), &status) != 0) return ErrnoError("cannot examine " + path_);
  return static_cast<uint64_t>(status.st_size);
}

Result<std::string> File::ReadAt(uint64_t offset, size_t size) const {
  std::string data(size, '\0');
  size_t done = 0;
  while (done < size) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pread(fd_.get(), data.data() + done, size - done, static_cast<off_t>(offset + done)));
    if (count < 0) return ErrnoError("cannot read " + path_);
    if (count == 0) break;
    done += count;
  }
  data.resize(done);
  return data;
}

Status File::WriteAt(uint64_t offset, std::string_view data) const {
  while (!data.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pwrite(fd_.get(), data.data(), data.size(), static_cast<off_t>(offset)));
    if (count < 0) return ErrnoError("cannot write " + path_);
    data.remove_prefix(count);
    offset += count;
  }
  return {};
}

Status File::Sync() const {
  return fsync(fd_.get()) == 0 ? Status() : ErrnoError("cannot write " + path_);
}

void File::Lock() const { TEMP_FAILURE_RETRY(flock(fd_.get(), LOCK_EX)); }

bool File::TryLock() const {
  return flock(fd_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

bool File::IsLocked() const {
  if (flock(fd_.get(), LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  flock(fd_.get(), LOCK_UN);
  return false;
}

Status WriteAll(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, data.data(), data.size()));
    if (count < 0) return ErrnoError("cannot write");
    data.remove_prefix(count);
  }
  return {};
}

Result<std::string> ReadAll(int fd) {
  std::string data;
  std::array<char, 16384> buffer;
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
    if (count < 0) return ErrnoError("cannot read");
    if (count == 0) return data;
    data.append(buffer.data(), count);
  }
}

Result<std::string> ReadFile(const std::string& path) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd.valid()) return ErrnoError("cannot open " + path);
  Result<std::string> data = ReadAll(fd.get());
  if (!data.ok()) return data.status().In(path);
  return data;
}

Status WriteFileDurably(const std::string& path, std::string_view data) {
  const std::string partial = Format("{}.{}.tmp", path, gettid());
  ASSIGN_OR_RETURN(const File file, File::Open(partial, O_WRONLY | O_CREAT | O_TRUNC));
  Status status = file.WriteAt(0, data);
  if (status.ok()) status = RenameDurably(partial, path);
  if (!status.ok()) RemoveTree(partial);
  return status;
}

Status RenameDurably(const std::string& from, const std::string& to) {
  ASSIGN_OR_RETURN(const File file, File::Open(from, O_RDONLY));
  RETURN_IF_ERROR(file.Sync());
  if (rename(from.c_str(), to.c_str()) != 0) return ErrnoError("cannot write " + to);
  ASSIGN_OR_RETURN(const File directory, File::Open(DirectoryOf(to), O_RDONLY));
  return directory.Sync();
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

uint64_t FileSize(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_size : 0;
}

Status MakeDirectories(const std::string& path) {
  std::filesystem::path prefix;
  for (const std::filesystem::path& part : std::filesystem::path(path)) {
    prefix /= part;
    if (mkdir(prefix.c_str(), 0700) != 0 && errno != EEXIST) {
      return ErrnoError("cannot make the directory " + prefix.string());
    }
  }
  return {};
}

std::vector<std::string> ListDirectory(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

void RemoveTree(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

std::string DirectoryOf(const std::string& path) {
  const std::string parent = std::filesystem::path(path).parent_path();
  return parent.empty() ? "." : parent;
}

std::string BaseName(const std::string& path) { return std::filesystem::path(path).filename(); }

Result<TemporaryDirectory> TemporaryDirectory::Create() {
  const std::string parent = GetVariable("TMPDIR", "/tmp");
  std::string path = parent + "/warpline-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) return ErrnoError("cannot make a directory in " + parent);
  return TemporaryDirectory(path);
}

TemporaryDirectory::~TemporaryDirectory() {
  if (!path_.empty()) RemoveTree(path_);
}

}  // namespace warpline
