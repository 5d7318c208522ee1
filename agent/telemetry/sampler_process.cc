#include "agent/telemetry/sampler_process.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "common/clock.h"
#include "common/process.h"

namespace warpline::agent {
namespace {

constexpr int64_t kSamplerEndWaitNs = 4 * kSecond;

}  // namespace

Result<std::unique_ptr<SamplerProcess>> SamplerProcess::Start(const std::string& cupti_path) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return ErrnoError("cannot make a socket");
  }
  UniqueFd own(ends[0]);
  const UniqueFd other(ends[1]);

  const std::vector<std::string> arguments = {"warpline-agent", "--no-variables", "sample"};
  std::vector<std::string> environment = Environment();
  SetVariable(&environment, "WARPLINE_CUPTI", cupti_path);
  // It starts CUDA, and is not a program to record.
  for (const char* name : {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"}) {
    UnsetVariable(&environment, name);
  }
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, other.get(), STDIN_FILENO);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  // Out of reach of Ctrl-Z, which would stop it while it holds the counters.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t pid = 0;
  // This name still works after an upgrade has replaced the file.
  const int error = posix_spawn(&pid, "/proc/self/exe", &files, &attributes,
                                ExecArray(arguments).data(), ExecArray(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  errno = error;
  if (error != 0) return ErrnoError("cannot start a process");
  return std::unique_ptr<SamplerProcess>(new SamplerProcess(pid, std::move(own)));
}

int SamplerProcess::End() {
  if (pid_ == 0) return status_;
  // A keeper that is just starting may hold a copy, so closing would not do.
  shutdown(socket_.get(), SHUT_RDWR);
  socket_.Close();
  const int64_t deadline_ns = MonotonicNs() + kSamplerEndWaitNs;
  while (waitpid(pid_, &status_, WNOHANG) == 0) {
    if (MonotonicNs() > deadline_ns) {
      // One that hangs in the driver may outlast even this.
      kill(pid_, SIGKILL);
      std::thread([pid = pid_] { TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0)); }).detach();
      break;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  pid_ = 0;
  return status_;
}

}  // namespace warpline::agent
