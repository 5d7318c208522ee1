#include "common/shutdown.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace warpline {

ShutdownSignals::ShutdownSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // A blocked signal is delivered even if ignored, which would defeat nohup.
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  fd_ = UniqueFd(signalfd(-1, &signals, SFD_CLOEXEC));
}

int ShutdownSignals::Wait(const std::vector<int>& lifelines, int timeout_ms) const {
  std::vector<pollfd> watched = {{fd_.get(), POLLIN, 0}};
  for (const int lifeline : lifelines) watched.push_back({lifeline, 0, 0});
  if (TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), timeout_ms)) <= 0) return kTimedOut;
  signalfd_siginfo info{};
  if (watched[0].revents == 0 || read(fd_.get(), &info, sizeof info) < 0) return kLifelineClosed;
  return static_cast<int>(info.ssi_signo);
}

}  // namespace warpline
