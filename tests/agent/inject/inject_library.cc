// inject_library PID: prints "ok", or why the process cannot take a library.
// inject_library PID LIBRARY ENTRY TIMES FILES TIMEOUT_MS [SONAME...]: injects it, and prints each
// result. A failure is printed as "CODE message", and ends it with status 1.

#include <sys/prctl.h>

#include <cstdio>
#include <cstdlib>

#include "agent/inject/inject.h"

namespace {

int Fail(const warpline::Status& status) {
  std::printf("%d %s\n", static_cast<int>(status.code()), status.message().c_str());
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 && argc < 7) return 2;
  const auto number = [&](int index) { return std::strtol(argv[index], nullptr, 10); };
  // As the agent does.
  prctl(PR_SET_DUMPABLE, 0);
  const auto pid = static_cast<pid_t>(number(1));
  if (argc == 2) {
    const warpline::Status status = warpline::agent::CheckInjectable(pid);
    if (!status.ok()) return Fail(status);
    std::puts("ok");
    return 0;
  }
  warpline::agent::Injection injection = {.pid = pid,
                                          .library = argv[2],
                                          .sonames = {argv + 7, argv + argc},
                                          .entry = argv[3],
                                          .timeout_ns = number(6) * warpline::kMillisecond};
  for (int i = 0; i < number(5); ++i) {
    injection.files.emplace_back(
        [i](warpline::UniqueFd fd) { return warpline::WriteAll(fd.get(), std::to_string(i)); });
  }
  for (int i = 0; i < number(4); ++i) {
    const warpline::Result<int> result = warpline::agent::Inject(injection);
    if (!result.ok()) return Fail(result.status());
    std::printf("%d\n", *result);
    std::fflush(stdout);
  }
  return 0;
}
