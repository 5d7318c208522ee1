#include "agent/inject/x86_64/load.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "agent/cpu/native/process_files.h"
#include "agent/inject/x86_64/borrowed_thread.h"
#include "agent/inject/x86_64/thread_search.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

constexpr size_t kMaxLoaderErrorBytes = 400;

bool SeesSameFile(pid_t pid, const std::string& path) {
  const UniqueFd seen = ProcessRoot::Of(pid).OpenReadable(path);
  struct stat ours {};
  struct stat theirs {};
  return stat(path.c_str(), &ours) == 0 && fstat(seen.get(), &theirs) == 0 &&
         ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

// The process may have put any file under that number, such as one that it can only read. So the
// file is opened only once it is known to be an empty memfd.
Result<UniqueFd> OpenNewMemfd(pid_t tid, int number) {
  const std::string path = Format("/proc/{}/fd/{}", tid, number);
  const UniqueFd handle(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!handle.valid()) return ErrnoError("cannot open " + path);
  const UniqueFd model(memfd_create("model", MFD_CLOEXEC));
  struct stat found {};
  struct stat expected {};
  if (fstat(handle.get(), &found) != 0 || fstat(model.get(), &expected) != 0 ||
      found.st_dev != expected.st_dev || !S_ISREG(found.st_mode) || found.st_size != 0) {
    return Status(Code::kAborted, "the process replaced a file that was made for the collector");
  }
  UniqueFd fd(open(Format("/proc/self/fd/{}", handle.get()).c_str(), O_RDWR | O_CLOEXEC));
  if (!fd.valid()) return ErrnoError("cannot open " + path);
  return fd;
}

// The calls that load the library and enter it.
class LibraryLoader {
 public:
  LibraryLoader(const Injection& injection, const Glibc& glibc, BorrowedThread* thread)
      : injection_(injection), glibc_(glibc), thread_(*thread) {}

  Result<int> Run() {
    ASSIGN_OR_RETURN(const uint64_t library, FindOrLoad());
    ASSIGN_OR_RETURN(const uint64_t name, thread_.PlaceText(injection_.entry));
    ASSIGN_OR_RETURN(const uint64_t entry, thread_.Call("dlsym", glibc_.dlsym, {library, name}));
    if (entry == 0) {
      return Error(Code::kFailedPrecondition,
                   "its copy of {} has no {}, so is of another version{}",
                   BaseName(injection_.library), injection_.entry, TakeLoaderError());
    }
    for (const auto& fill : injection_.files) {
      ASSIGN_OR_RETURN(const int number, thread_.MakeFile("warpline"));
      ASSIGN_OR_RETURN(UniqueFd fd, OpenNewMemfd(thread_.tid(), number));
      RETURN_IF_ERROR(fill(std::move(fd)));
    }
    return thread_.CallWithFiles(injection_.entry, entry);
  }

 private:
  Result<uint64_t> FindOrLoad() {
    std::vector<std::string> names = injection_.sonames;
    names.push_back(BaseName(injection_.library));
    for (const std::string& name : names) {
      ASSIGN_OR_RETURN(const uint64_t loaded, Open(name, RTLD_LAZY | RTLD_NOLOAD));
      if (loaded != 0) return loaded;
    }
    if (SeesSameFile(thread_.tid(), injection_.library)) {
      // A closed directory on the way, or a noexec mount, still makes this fail.
      ASSIGN_OR_RETURN(const uint64_t loaded, Open(injection_.library, RTLD_NOW));
      if (loaded != 0) return loaded;
    }
    return LoadCopy();
  }

  Result<uint64_t> LoadCopy() {
    ASSIGN_OR_RETURN(const std::string contents, ReadFile(injection_.library));
    ASSIGN_OR_RETURN(const int number, thread_.MakeFile(BaseName(injection_.library)));
    ASSIGN_OR_RETURN(UniqueFd fd, OpenNewMemfd(thread_.tid(), number));
    RETURN_IF_ERROR(WriteAll(fd.get(), contents));
    // The loader knows a library by its path for good, and programs use /proc/self/fd themselves.
    ASSIGN_OR_RETURN(const uint64_t loaded,
                     Open(Format("/proc/thread-self/fd/{}", number), RTLD_NOW));
    if (loaded == 0) {
      return Error(Code::kFailedPrecondition, "it could not load {}{}", injection_.library,
                   TakeLoaderError());
    }
    RETURN_IF_ERROR(thread_.CloseLastFile());
    return loaded;
  }

  Result<uint64_t> Open(const std::string& name, uint64_t flags) {
    ASSIGN_OR_RETURN(const uint64_t text, thread_.PlaceText(name));
    return thread_.Call("dlopen", glibc_.dlopen, {text, flags | glibc_.dlopen_flags});
  }

  // ": " and dlerror's text, or nothing.
  std::string TakeLoaderError() {
    if (glibc_.dlerror == 0) return {};
    const Result<uint64_t> address = thread_.Call("dlerror", glibc_.dlerror, {});
    if (!address.ok() || *address == 0) return {};
    std::string text;
    for (char c = 0; text.size() < kMaxLoaderErrorBytes &&
                     ReadProcessMemory(thread_.tid(), *address + text.size(), &c, 1) && c != 0;) {
      text += c >= ' ' && c <= '~' ? c : '?';
    }
    // The second call frees the text.
    thread_.Call("dlerror", glibc_.dlerror, {}).status().Ignore();
    return ": " + text;
  }

  const Injection& injection_;
  const Glibc& glibc_;
  BorrowedThread& thread_;
};

Result<int> BorrowAndLoad(const InjectionTarget& target, const Injection& injection,
                          int64_t deadline_ns) {
  ModuleCache modules(ModuleCache::Use::kInspection);
  ASSIGN_OR_RETURN(const Glibc glibc, Glibc::Find(target.live_thread, &modules));
  ASSIGN_OR_RETURN(const StoppedThread stopped,
                   StopAtSafePoint(target, glibc, &modules, deadline_ns));
  BorrowedThread thread(stopped, glibc, deadline_ns);
  RETURN_IF_ERROR(thread.Begin());
  return LibraryLoader(injection, glibc, &thread).Run();
}

}  // namespace

Result<int> LoadAndCall(const InjectionTarget& target, const Injection& injection,
                        int64_t deadline_ns) {
  Result<int> result = BorrowAndLoad(target, injection, deadline_ns);
  if (result.ok()) return result;
  return result.status().In(Format("cannot attach to process {}", target.pid));
}

}  // namespace warpline::agent
