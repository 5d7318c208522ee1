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
#include "agent/collector/standby.h"
#include "agent/collector/thread_state.h"

namespace warpline::collector {

std::atomic<uint32_t> session_generation;
std::atomic<bool> nvtx_wanted = true;
std::atomic<uint32_t> capture_epoch;

namespace {

// The only time that the program waits for the agent. A stalled agent costs it this much, once.
constexpr timeval kHandshakeTimeout = {3, 0};
constexpr size_t kMemoryBytes = sizeof(wire::SharedMemory);

enum class LinkState { kFresh, kConnecting, kSettled };

std::atomic<LinkState> link_state;
std::atomic<wire::SharedMemory*> shared_memory;
// Where the last session's memory was.
void* vacant_place;
bool fork_handler_installed;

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

// A thread that was interrupted in a write may yet finish it, so the pages are not just unmapped.
void Cover(wire::SharedMemory* memory) {
  (void)mmap(memory, kMemoryBytes, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
}

wire::SharedMemory* MapMemory(int fd) {
  if (!HasRoomForMemory() || !IsOfThisVersion(fd)) return nullptr;
  void* mapping = mmap(vacant_place, kMemoryBytes, PROT_READ | PROT_WRITE,
                       MAP_SHARED | (vacant_place != nullptr ? MAP_FIXED : 0), fd, 0);
  vacant_place = nullptr;
  if (mapping == MAP_FAILED) return nullptr;
  madvise(mapping, kMemoryBytes, MADV_DONTDUMP);
  auto* memory = static_cast<wire::SharedMemory*>(mapping);
  shared_memory = memory;
  nvtx_wanted = memory->control.options.nvtx;
  memory->control.attached.store(1);
  return memory;
}

void ConnectFirst() {
  const char* name = secure_getenv(wire::kSocketVariable);
  const int fd = name != nullptr ? RequestMemory(name) : -1;
  if (fd < 0 || MapMemory(fd) == nullptr) nvtx_wanted = false;
  if (fd >= 0) close(fd);
  if (name == nullptr) StartStandby();
}

void ForgetParent() {
  if (wire::SharedMemory* memory = shared_memory.exchange(nullptr)) Cover(memory);
  vacant_place = nullptr;
  link_state.store(LinkState::kFresh);
  session_generation.fetch_add(1);
  nvtx_wanted = true;
}

}  // namespace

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

bool IsOfThisVersion(int memory_fd) {
  static_assert(offsetof(wire::Control, options.version) == 0);
  uint32_t version = 0;
  return lseek(memory_fd, 0, SEEK_END) == kMemoryBytes &&
         pread(memory_fd, &version, sizeof version, 0) == sizeof version &&
         version == wire::kVersion;
}

// Under a tight `ulimit -v` the mapping could be what makes the program's next allocation fail.
bool HasRoomForMemory() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur >= 16 * kMemoryBytes;
}

wire::SharedMemory* Connect() {
  if (link_state.load() == LinkState::kSettled) return shared_memory;
  const KeepErrno keep_errno;
  const BlockSignals block_signals;
  LinkState expected = LinkState::kFresh;
  if (link_state.compare_exchange_strong(expected, LinkState::kConnecting)) {
    if (!fork_handler_installed) pthread_atfork(nullptr, nullptr, ForgetParent);
    fork_handler_installed = true;
    ConnectFirst();
    link_state.store(LinkState::kSettled);
  }
  while (link_state.load() != LinkState::kSettled) SleepNs(100 * kMicrosecond);
  return shared_memory;
}

bool AwaitsFirstConnection() {
  return link_state.load() != LinkState::kSettled &&
         secure_getenv(wire::kSocketVariable) != nullptr;
}

wire::SharedMemory* Adopt(int memory_fd) {
  LetGo();
  return MapMemory(memory_fd);
}

void LetGo() {
  wire::SharedMemory* memory = shared_memory.exchange(nullptr);
  if (memory == nullptr) return;
  nvtx_wanted = false;
  const bool writers_left = AwaitWriters(session_generation.fetch_add(1));
  memory->control.let_go = 1;
  Cover(memory);
  // A write that is stuck must not land in the next session.
  vacant_place = writers_left ? memory : nullptr;
}

}  // namespace warpline::collector
