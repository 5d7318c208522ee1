#include "agent/collector/connection.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "agent/collector/guest.h"
#include "agent/collector/socket_address.h"

namespace warpline::collector {

std::atomic<uint32_t> fork_generation;
std::atomic<uint32_t> capture_epoch;

namespace {

// The only time that the program waits for the agent. A stalled agent costs it this much, once.
constexpr timeval kHandshakeTimeout = {3, 0};
// Under a lower limit on address space, the mapping could take room that the program needs.
constexpr rlim_t kLeastAddressSpace = rlim_t{2} << 30;

enum class LinkState { kFresh, kConnecting, kSettled };

std::atomic<LinkState> link_state;
wire::SharedMemory* shared_memory;
bool fork_handler_installed;

int ReceiveDescriptor(int socket_fd) {
  char byte = 0;
  iovec data = {&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message = {.msg_iov = &data,
                    .msg_iovlen = 1,
                    .msg_control = control.data(),
                    .msg_controllen = control.size()};
  if (recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC) <= 0) return -1;
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  int fd = -1;
  if (header != nullptr && header->cmsg_type == SCM_RIGHTS) {
    std::memcpy(&fd, CMSG_DATA(header), sizeof fd);
  }
  return fd;
}

bool GreetIfTicketed(int socket_fd) {
  const char* ticket = secure_getenv(wire::kTicketVariable);
  if (ticket == nullptr) return true;
  wire::Greeting greeting = {.pid = getpid()};
  std::memcpy(greeting.ticket.data(), ticket, strnlen(ticket, greeting.ticket.size()));
  std::strncpy(greeting.name.data(), program_invocation_short_name, greeting.name.size() - 1);
  return send(socket_fd, &greeting, sizeof greeting, MSG_NOSIGNAL) == sizeof greeting;
}

int RequestMemory(const char* name) {
  const int socket_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (socket_fd < 0) return -1;
  setsockopt(socket_fd, SOL_SOCKET, SO_SNDTIMEO, &kHandshakeTimeout, sizeof kHandshakeTimeout);
  setsockopt(socket_fd, SOL_SOCKET, SO_RCVTIMEO, &kHandshakeTimeout, sizeof kHandshakeTimeout);
  const bool connected =
      wire::UseSocketName(socket_fd, name, connect) && GreetIfTicketed(socket_fd);
  const int memory_fd = connected ? ReceiveDescriptor(socket_fd) : -1;
  close(socket_fd);
  return memory_fd;
}

bool HasRoomToMap() {
  rlimit limit = {};
  return getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur >= kLeastAddressSpace;
}

// Asks even when there is no room, so that the agent can say that the process is missing.
wire::SharedMemory* MapMemory() {
  const char* name = secure_getenv(wire::kSocketVariable);
  const int fd = name != nullptr ? RequestMemory(name) : -1;
  if (fd < 0) return nullptr;
  constexpr size_t kBytes = sizeof(wire::SharedMemory);
  void* mapping = HasRoomToMap() && lseek(fd, 0, SEEK_END) == kBytes
                      ? mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                      : MAP_FAILED;
  close(fd);
  if (mapping == MAP_FAILED) return nullptr;
  auto* memory = static_cast<wire::SharedMemory*>(mapping);
  if (memory->control.options.version != wire::kVersion) {
    munmap(mapping, kBytes);
    return nullptr;
  }
  madvise(mapping, kBytes, MADV_DONTDUMP);
  memory->control.attached.store(1);
  return memory;
}

void ForgetParent() {
  // Covered rather than unmapped, in case the fork came from a signal that interrupted a write.
  if (shared_memory != nullptr) {
    (void)mmap(shared_memory, sizeof *shared_memory, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
  }
  shared_memory = nullptr;
  link_state.store(LinkState::kFresh);
  fork_generation.fetch_add(1);
}

}  // namespace

wire::SharedMemory* Connect() {
  if (link_state.load() == LinkState::kSettled) return shared_memory;
  const KeepErrno keep_errno;
  const BlockSignals block_signals;
  LinkState expected = LinkState::kFresh;
  if (link_state.compare_exchange_strong(expected, LinkState::kConnecting)) {
    if (!fork_handler_installed) pthread_atfork(nullptr, nullptr, ForgetParent);
    fork_handler_installed = true;
    shared_memory = MapMemory();
    link_state.store(LinkState::kSettled);
  }
  while (link_state.load() != LinkState::kSettled) SleepNs(100 * kMicrosecond);
  return shared_memory;
}

}  // namespace warpline::collector
