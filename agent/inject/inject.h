// Loads a library into a running process and calls one of its functions, as a debugger would.
// docs/injection.md gives the method and its limits.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "common/clock.h"
#include "common/file.h"
#include "common/status.h"

namespace warpline::agent {

// Why `pid` cannot take a library, judged without stopping it. kNotFound: it is gone.
// kPermissionDenied: this process may not trace it. kUnavailable: it is traced, stopped or frozen,
// which may pass. kFailedPrecondition: it never can, being static, musl's, 32-bit or the like.
Status CheckInjectable(pid_t pid);

constexpr size_t kMaxInjectedFiles = 4;

struct Injection {
  pid_t pid = 0;
  // An absolute path, as this process sees it.
  std::string library;
  // If the process has loaded a library with one of these sonames, the first such is used and
  // `library` is not loaded. The file name of `library` is always tried, after them.
  std::vector<std::string> sonames;
  // An `int entry(int, ...)` that the library exports. It runs on a borrowed thread with signals
  // blocked, which a thread that it starts inherits.
  std::string entry;
  // For each, a sealable memfd is made inside the process and handed over here, on another thread,
  // to be sized and filled before the call. The entry gets their numbers as its arguments, then -1
  // for each of the four that is left, and owns them. They are closed if it is not called.
  std::vector<std::function<Status(UniqueFd)>> files;
  int64_t timeout_ns = 5 * kSecond;
};

// Returns what the entry returned. Makes CheckInjectable's checks itself. After kDeadlineExceeded
// the process runs on unharmed, and an entry that had begun still finishes. Thread-safe.
Result<int> Inject(const Injection& injection);

}  // namespace warpline::agent
