// Reaches a Unix socket by name, for the collector, the launcher and the agent alike.
#pragma once

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdio>
#include <cstring>

namespace warpline::wire {

// Calls `use`, which is bind or connect. A name that starts with '/' is a path, and any other is
// abstract. Returns false with errno set.
template <typename Use>
bool UseSocketName(int socket_fd, const char* name, Use use) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  const size_t length = std::strlen(name);
  const bool is_path = *name == '/';
  if (length < sizeof address.sun_path) {
    std::memcpy(address.sun_path + (is_path ? 0 : 1), name, length);
    return use(socket_fd, generic, offsetof(sockaddr_un, sun_path) + 1 + length) == 0;
  }
  if (!is_path || length >= PATH_MAX) {
    errno = ENAMETOOLONG;
    return false;
  }
  // An address holds 107 bytes, and a volume can be mounted anywhere.
  const char* file = std::strrchr(name, '/');
  std::array<char, PATH_MAX> folder{};
  std::memcpy(folder.data(), name, file - name);
  const int folder_fd = open(folder.data(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (folder_fd < 0) return false;
  std::snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d%.64s", folder_fd,
                file);
  const bool done = use(socket_fd, generic, sizeof address) == 0;
  close(folder_fd);
  return done;
}

}  // namespace warpline::wire
