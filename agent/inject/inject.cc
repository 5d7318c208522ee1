#include "agent/inject/inject.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include "agent/inject/check.h"
#include "agent/inject/x86_64/load.h"
#include "common/text.h"

namespace warpline::agent {
namespace {

// Two injections at once could each find the library missing, and load it twice.
class InjectionTurn {
 public:
  explicit InjectionTurn(pid_t pid) : pid_(pid) {
    const std::lock_guard lock(mutex_);
    taken_ = busy_.insert(pid).second;
  }
  InjectionTurn(const InjectionTurn&) = delete;
  InjectionTurn& operator=(const InjectionTurn&) = delete;
  ~InjectionTurn() {
    const std::lock_guard lock(mutex_);
    if (taken_) busy_.erase(pid_);
  }

  bool taken() const { return taken_; }

 private:
  static inline std::mutex mutex_;
  static inline std::set<pid_t> busy_;
  const pid_t pid_;
  bool taken_ = false;
};

// ptrace binds a tracee to one thread, and releases it when that thread ends. That is the only way
// to let go of one that will not stop, and it leaves no zombie of one that died.
void RunAsTracer(const std::function<void()>& work) {
  int64_t tid = 0;
  std::thread([&] {
    tid = syscall(SYS_gettid);
    // The tracer waits for each stop by short sleeps.
    prctl(PR_SET_TIMERSLACK, kMicrosecond);
    work();
  }).join();
  // A join returns before the kernel has released the tracee.
  while (syscall(SYS_tgkill, getpid(), tid, 0) == 0) usleep(20);
}

}  // namespace

Result<int> Inject(const Injection& injection) {
  [[maybe_unused]] const int64_t deadline_ns = MonotonicNs() + injection.timeout_ns;
  if (!injection.library.starts_with('/') || injection.files.size() > kMaxInjectedFiles) {
    return Error(Code::kInvalidArgument, "an injection takes an absolute path and at most {} files",
                 kMaxInjectedFiles);
  }
  const InjectionTurn turn(injection.pid);
  if (!turn.taken()) {
    return Error(Code::kUnavailable, "process {} is being attached to already", injection.pid);
  }
  ASSIGN_OR_RETURN(const InjectionTarget target, InjectionTarget::Read(injection.pid));
  RETURN_IF_ERROR(CheckTarget(target));
  Result<int> result = Status(Code::kUnimplemented, "this architecture has no injection");
  RunAsTracer([&] {
#ifdef __x86_64__
    result = LoadAndCall(target, injection, deadline_ns);
#endif
  });
  return result;
}

}  // namespace warpline::agent
