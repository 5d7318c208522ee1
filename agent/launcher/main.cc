// warpline-record: runs a program in a container or a job, for the node's agent to record.
//
// It stays the program's parent, to tell the agent how the program ended, and otherwise acts as if
// it were the program.

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <utility>

#include "agent/launcher/agent_connection.h"
#include "agent/launcher/options.h"

namespace warpline::launch {
namespace {

// What the program would have inherited without the launcher.
struct InheritedSignals {
  sigset_t mask;
  sighandler_t on_child;
};

[[noreturn]] void BecomeProgram(char** command, const InheritedSignals& inherited) {
  std::signal(SIGCHLD, inherited.on_child);
  sigprocmask(SIG_SETMASK, &inherited.mask, nullptr);
  execvp(command[0], command);
  const int error = errno;
  std::fprintf(stderr, "warpline-record: cannot run %s: %s\n", command[0], std::strerror(error));
  _exit(error == ENOENT ? 127 : 126);
}

// A pipe's other end must see it close when the program closes it. Stderr stays, for messages.
void CloseInherited(int signal_fd, int agent_fd) {
  const int last = std::max({STDERR_FILENO, signal_fd, agent_fd});
  for (int fd = 0; fd < last; ++fd) {
    if (fd != STDERR_FILENO && fd != signal_fd && fd != agent_fd) close(fd);
  }
  syscall(SYS_close_range, last + 1, ~0U, 0);
}

// Lets a blocked signal take its default action on the launcher.
void Suffer(int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  kill(getpid(), signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  sigprocmask(SIG_BLOCK, &only, nullptr);
}

bool ShouldRelay(const signalfd_siginfo& info, pid_t program) {
  const auto sender = static_cast<pid_t>(info.ssi_pid);
  if (info.ssi_signo == SIGCHLD || sender == program || sender == getpid()) return false;
  if (info.ssi_code != SI_KERNEL) return true;
  // A terminal signals the whole process group, but its hang-up reaches only the session's leader.
  return getpgid(program) != getpgrp() || (info.ssi_signo == SIGHUP && getsid(0) == getpid());
}

// Returns the program's wait status. Orphans are reaped too, as a container's first process must.
int Follow(pid_t program, int signal_fd, AgentConnection* agent) {
  // A shell notices that its job has stopped only if the launcher stops too. It does so only when
  // it was told to: whoever stops just the program will continue just the program.
  int stop_signal = 0;
  bool program_stopped = false;
  while (true) {
    std::array<pollfd, 2> watched = {{{signal_fd, POLLIN, 0}, {agent->fd(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), stop_signal != 0 && program_stopped ? 0 : -1);
    if (watched[1].revents != 0) agent->ReadFarewell();
    bool news = false;
    for (signalfd_siginfo info{}; read(signal_fd, &info, sizeof info) == sizeof info; news = true) {
      const auto signal = static_cast<int>(info.ssi_signo);
      if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) stop_signal = signal;
      if (signal == SIGCONT) stop_signal = 0;
      if (ShouldRelay(info, program)) kill(program, signal);
    }
    if (!news && stop_signal != 0 && program_stopped) Suffer(std::exchange(stop_signal, 0));

    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
      if (pid != program) continue;
      if (WIFEXITED(status) || WIFSIGNALED(status)) return status;
      program_stopped = WIFSTOPPED(status);
    }
  }
}

int EndAs(int status) {
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  const int signal = WTERMSIG(status);
  // The core dump that matters is the program's.
  prctl(PR_SET_DUMPABLE, 0);
  Suffer(signal);
  // A container's first process cannot be killed from inside.
  return 128 + signal;
}

int Main(char** argv) {
  const Options options = ParseOptions(argv);
  sigset_t relayed;
  sigfillset(&relayed);
  InheritedSignals inherited{};
  sigprocmask(SIG_BLOCK, &relayed, &inherited.mask);
  inherited.on_child = std::signal(SIGCHLD, SIG_DFL);

  AgentConnection agent;
  if (!agent.Open(options.request)) BecomeProgram(options.command, inherited);

  // Daemons stay the launcher's descendants, which is how the agent knows them.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const int signal_fd = signalfd(-1, &relayed, SFD_CLOEXEC | SFD_NONBLOCK);
  const pid_t program = signal_fd < 0 ? -1 : fork();
  if (program < 0) {
    std::perror("warpline-record: the program runs unrecorded");
    BecomeProgram(options.command, inherited);
  }
  if (program == 0) {
    // SIGKILL cannot be relayed.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    BecomeProgram(options.command, inherited);
  }
  CloseInherited(signal_fd, agent.fd());
  const int status = Follow(program, signal_fd, &agent);
  agent.ReportExit(status);
  return EndAs(status);
}

}  // namespace
}  // namespace warpline::launch

int main(int, char** argv) { return warpline::launch::Main(argv); }
