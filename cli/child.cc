#include "cli/child.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "common/process.h"
#include "common/text.h"

namespace warpline::cli {
namespace {

// Returns an errno.
int Spawn(const Child::Options& options, pid_t* pid) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // Before glibc 2.29, a descriptor that is duplicated onto itself still closes at exec.
  std::vector<UniqueFd> copies;
  for (auto [from, to] : options.files) {
    if (from == to) from = copies.emplace_back(fcntl(from, F_DUPFD_CLOEXEC, 3)).get();
    posix_spawn_file_actions_adddup2(&actions, from, to);
  }

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  std::vector<std::string> environment = Environment();
  for (const auto& [name, value] : options.variables) SetVariable(&environment, name, value);
  const int error =
      posix_spawnp(pid, options.arguments.front().c_str(), &actions, &attributes,
                   ExecArray(options.arguments).data(), ExecArray(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

Result<std::string> FindSibling(const std::string& name) {
  const std::string directory = DirectoryOf(ExecutablePath());
  if (Exists(directory + "/" + name)) return directory + "/" + name;
  return Error(Code::kFailedPrecondition, "{} is not in {}; {}", name, directory,
               name == "warpline-agent"
                   ? "build with the CUDA Toolkit installed, or use a GPU host with --host"
                   : "choose a server with `warpline login`");
}

Result<std::unique_ptr<Child>> Child::Start(Options options) {
  Pipe lifeline;
  if (options.with_lifeline) {
    ASSIGN_OR_RETURN(lifeline, Pipe::Create());
    options.files.emplace_back(lifeline.read.get(), lifeline.read.get());
    options.arguments.push_back(Format("--lifeline-fd={}", lifeline.read.get()));
  }
  pid_t pid = -1;
  if (const int error = Spawn(options, &pid); error != 0) {
    errno = error;
    return ErrnoError("cannot start " + options.arguments.front());
  }
  std::unique_ptr<Child> child(new Child);
  child->pid_ = pid;
  child->lifeline_ = std::move(lifeline.write);
  return child;
}

void Child::Reap(int flags) {
  int status = 0;
  if (exit_code_ || TEMP_FAILURE_RETRY(waitpid(pid_, &status, flags)) == 0) return;
  exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

int Child::Finish() {
  lifeline_.Close();
  Reap(0);
  return exit_code_.value_or(1);
}

bool Child::HasExited() {
  Reap(WNOHANG);
  return exit_code_.has_value();
}

}  // namespace warpline::cli
