#include "agent/cpu/native/process_files.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <vector>

#include "common/text.h"

namespace warpline::agent {
namespace {

constexpr int kMaxPathSteps = 256;

// A file that was found but not opened, as opening a device or a pipe may act or block.
struct FoundFile {
  FoundFile() = default;
  FoundFile(int directory, const std::string& path, int flags)
      : handle(openat(directory, path.c_str(), O_PATH | O_CLOEXEC | flags)) {
    if (handle.valid()) fstat(handle.get(), &info);
  }

  UniqueFd Open() const {
    if (!S_ISREG(info.st_mode)) return {};
    return UniqueFd(
        open(Format("/proc/self/fd/{}", handle.get()).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  }
  bool IsReadableBy(uid_t user) const {
    return (info.st_mode & S_IROTH) != 0 || info.st_uid == user || user == geteuid();
  }

  UniqueFd handle;
  struct stat info {};
};

void PushPathParts(std::string_view path, std::vector<std::string>* pending) {
  const std::vector<std::string_view> parts = Split(path, '/');
  for (size_t i = parts.size(); i-- > 0;) {
    if (!parts[i].empty() && parts[i] != ".") pending->emplace_back(parts[i]);
  }
}

// As openat2's RESOLVE_IN_ROOT, which kernels before 5.6 lack.
FoundFile FindInRoot(int root, const std::string& path) {
  std::vector<std::string> pending;
  std::vector<FoundFile> walked;
  PushPathParts(path, &pending);
  for (int steps = 0; !pending.empty(); ++steps) {
    const std::string part = std::move(pending.back());
    pending.pop_back();
    if (part == "..") {
      if (!walked.empty()) walked.pop_back();
      continue;
    }
    FoundFile next(walked.empty() ? root : walked.back().handle.get(), part, O_NOFOLLOW);
    if (!next.handle.valid() || steps > kMaxPathSteps) return {};
    if (!S_ISLNK(next.info.st_mode)) {
      walked.push_back(std::move(next));
      continue;
    }
    std::array<char, PATH_MAX> target{};
    if (readlinkat(next.handle.get(), "", target.data(), target.size() - 1) <= 0) return {};
    if (target[0] == '/') walked.clear();
    PushPathParts(target.data(), &pending);
  }
  return walked.empty() ? FoundFile() : std::move(walked.back());
}

bool StartsAsMapped(int fd, pid_t pid, const Mapping& mapping) {
  std::array<char, 4096> stored{};
  std::array<char, 4096> mapped{};
  return pread(fd, stored.data(), stored.size(), static_cast<off_t>(mapping.file_offset)) > 0 &&
         ReadProcessMemory(pid, mapping.start, mapped.data(), mapped.size()) && stored == mapped;
}

}  // namespace

ProcessRoot ProcessRoot::Of(pid_t pid) {
  ProcessRoot root;
  FoundFile found(AT_FDCWD, Format("/proc/{}/root", pid), O_DIRECTORY);
  const FoundFile mounts(AT_FDCWD, Format("/proc/{}/ns/mnt", pid), 0);
  // A process that changed its user has its files under /proc owned by root, but not this one.
  const FoundFile process(AT_FDCWD, Format("/proc/{}", pid), 0);
  if (found.handle.valid() && process.handle.valid()) {
    root.user = process.info.st_uid;
    root.identity =
        Format("{} {} {} {}", mounts.info.st_ino, found.info.st_dev, found.info.st_ino, root.user);
  } else {
    found = FoundFile(AT_FDCWD, "/", O_DIRECTORY);
  }
  root.directory = std::move(found.handle);
  return root;
}

UniqueFd ProcessRoot::OpenReadable(const std::string& path) const {
  const FoundFile found = FindInRoot(directory.get(), path);
  return found.IsReadableBy(user) ? found.Open() : UniqueFd();
}

UniqueFd ProcessRoot::OpenMapped(pid_t pid, const Mapping& mapping) const {
  // This needs privileges, and also finds a file that was deleted.
  const FoundFile direct(
      AT_FDCWD,
      Format("/proc/{}/map_files/{:x}-{:x}", pid, mapping.start, mapping.start + mapping.length),
      0);
  if (direct.info.st_ino == mapping.inode) return direct.Open();
  const FoundFile program(AT_FDCWD, Format("/proc/{}/exe", pid), 0);
  if (program.info.st_ino == mapping.inode && program.info.st_dev == mapping.device) {
    return program.Open();
  }

  const FoundFile named = FindInRoot(directory.get(), mapping.path);
  const bool same_inode = named.info.st_ino == mapping.inode;
  if (same_inode && named.info.st_dev == mapping.device) return named.Open();
  // Overlayfs and btrfs give stat another device than a mapping has, and may give another inode.
  if (!named.IsReadableBy(user)) return {};
  UniqueFd fd = named.Open();
  if (same_inode) return fd;
  const bool renumbered = named.info.st_dev != mapping.device;
  return renumbered && StartsAsMapped(fd.get(), pid, mapping) ? std::move(fd) : UniqueFd();
}

UniqueFd OpenVdso() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as an integer.
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return {};
  const std::string_view image(reinterpret_cast<const char*>(header),
                               header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
  UniqueFd fd(memfd_create("vdso", MFD_CLOEXEC));
  return WriteAll(fd.get(), image).ok() ? std::move(fd) : UniqueFd();
}

ssize_t ReadProcessPieces(pid_t pid, std::span<const iovec> pieces, void* into, size_t size) {
  const iovec local = {into, size};
  return process_vm_readv(pid, &local, 1, pieces.data(), pieces.size(), 0);
}

bool ReadProcessMemory(pid_t pid, uint64_t address, void* into, size_t size) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process.
  const iovec remote = {reinterpret_cast<void*>(address), size};
  ssize_t count = ReadProcessPieces(pid, {&remote, 1}, into, size);
  // Containers' seccomp profiles may refuse the call and still allow the file.
  if (count < 0 && (errno == EPERM || errno == ENOSYS)) {
    const UniqueFd memory(open(Format("/proc/{}/mem", pid).c_str(), O_RDONLY | O_CLOEXEC));
    count = pread(memory.get(), into, size, static_cast<off_t>(address));
  }
  return count == static_cast<ssize_t>(size);
}

}  // namespace warpline::agent
