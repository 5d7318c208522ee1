#include "agent/collector/standby.h"

#include <poll.h>

#include <cinttypes>
#include <cstdlib>

#include "agent/collector/attached_session.h"
#include "agent/collector/guest.h"
#include "agent/collector/kept_fd.h"
#include "agent/collector/socket_address.h"
#include "agent/collector/thread_state.h"

namespace warpline::collector {
namespace {

// Nothing wakes poll when the program closes the descriptor, so it looks this often.
constexpr int kRepairPeriodMs = 1000;
constexpr timeval kOfferTimeout = {3, 0};
constexpr int kBacklog = 16;

constinit KeptFd listener;
constinit KeptFd listener_path;
bool closes_in_child;

// A program that has closed its standard streams expects to get their numbers back.
int AboveStandardStreams(int fd) {
  if (fd < 0 || fd > STDERR_FILENO) return fd;
  const int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(fd);
  return moved;
}

void StopListening() {
  listener_path.Close();
  listener.Close();
}

bool ListenIn(const char* folder) {
  if (folder == nullptr || *folder != '/') return false;
  std::array<char, PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%s/%s%d-%" PRIx64, folder, wire::kStandbyPrefix,
                getpid(), MonotonicNs());
  listener.Keep(
      AboveStandardStreams(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)));
  if (!wire::UseSocketName(listener.Get(), path.data(), bind)) return false;
  // For a root that may not override permissions. Callers are judged by their credentials.
  chmod(path.data(), 0666);
  const int path_fd = AboveStandardStreams(open(path.data(), O_PATH | O_CLOEXEC));
  unlink(path.data());
  listener_path.Keep(path_fd);
  return path_fd >= 0 && listen(listener.Get(), kBacklog) == 0;
}

// Negative if the process has nowhere to make a socket.
int ListeningFd() {
  if (const int fd = listener.Get(); fd >= 0 && listener_path.Get() >= 0) return fd;
  StopListening();
  if (!ListenIn("/dev/shm") && !ListenIn("/tmp") && !ListenIn(secure_getenv("TMPDIR"))) {
    StopListening();
  }
  return listener.Get();
}

bool IsOwnUserOrRoot(int socket_fd) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket_fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         (peer.uid == 0 || peer.uid == geteuid());
}

// Answers one caller, if any is waiting. True if that has claimed a session and made an offer.
bool AnswerCaller(Offer* offer) {
  const int fd = accept4(ListeningFd(), nullptr, nullptr, SOCK_CLOEXEC);
  if (fd < 0) return false;
  const wire::Answer answer = {wire::kVersion,
                               IsOwnUserOrRoot(fd) ? ClaimSession() : wire::Admission::kOtherUser};
  send(fd, &answer, sizeof answer, MSG_NOSIGNAL | MSG_DONTWAIT);
  const bool accepted = answer.admission == wire::Admission::kAccepted;
  if (accepted) {
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &kOfferTimeout, sizeof kOfferTimeout);
    offer->memory_fd = ReceiveDescriptor(fd);
    offer->cupti_fd = offer->memory_fd >= 0 ? ReceiveDescriptor(fd) : -1;
  }
  close(fd);
  return accepted;
}

// While this thread holds the session, no caller can claim one.
void RefuseCaller() {
  Offer none;
  AnswerCaller(&none);
}

void* AwaitAgents(void* /*unused*/) {
  const OwnWork own_work;
  while (true) {
    pollfd watched = {ListeningFd(), POLLIN, 0};
    if (poll(&watched, 1, kRepairPeriodMs) <= 0) continue;
    if (Offer offer; AnswerCaller(&offer)) {
      RunSession(offer, RefuseCaller);
    } else {
      // A caller stays in the queue while the process is out of descriptors.
      SleepNs(10 * kMillisecond);
    }
  }
}

}  // namespace

void StartStandby() {
  if (!IsOnStandby()) return;
  if (!closes_in_child) pthread_atfork(nullptr, nullptr, StopListening);
  closes_in_child = true;
  ListeningFd();
  if (!StartThread(AwaitAgents)) StopListening();
}

bool IsOnStandby() {
  const char* value = secure_getenv(wire::kStandbyVariable);
  return value != nullptr && *value == '1';
}

}  // namespace warpline::collector
