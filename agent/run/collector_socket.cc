#include "agent/run/collector_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstddef>
#include <cstring>

#include "common/token.h"

namespace warpline::agent {

Result<CollectorSocket> CollectorSocket::Listen() {
  CollectorSocket listener;
  listener.name_ = "warpline-" + RandomHex(8);
  listener.fd_ = UniqueFd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address = {.sun_family = AF_UNIX};
  listener.name_.copy(address.sun_path + 1, listener.name_.size());
  if (bind(listener.fd(), reinterpret_cast<const sockaddr*>(&address),
           offsetof(sockaddr_un, sun_path) + 1 + listener.name_.size()) != 0 ||
      listen(listener.fd(), SOMAXCONN) != 0) {
    return ErrnoError("cannot make the collector's socket");
  }
  return listener;
}

std::optional<CollectorSocket::Caller> CollectorSocket::Accept() const {
  UniqueFd socket(accept4(fd_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  ucred peer{};
  socklen_t size = sizeof peer;
  if (!socket.valid() || getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return std::nullopt;
  }
  return Caller{std::move(socket), peer.pid};
}

bool CollectorSocket::Caller::Give(int memory_fd) const {
  char byte = 0;
  iovec data = {&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof memory_fd)> control{};
  msghdr message = {.msg_iov = &data,
                    .msg_iovlen = 1,
                    .msg_control = control.data(),
                    .msg_controllen = control.size()};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  header->cmsg_len = CMSG_LEN(sizeof memory_fd);
  std::memcpy(CMSG_DATA(header), &memory_fd, sizeof memory_fd);
  return sendmsg(socket.get(), &message, MSG_NOSIGNAL) == 1;
}

}  // namespace warpline::agent
