#include "server/api/socket_listener.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <thread>

#include "common/file.h"

namespace warpline::server {
namespace {

class SocketListener : public Listener {
 public:
  explicit SocketListener(UniqueFd socket) : socket_(std::move(socket)) {}
  ~SocketListener() override {
    SocketListener::StopAccepting();
    if (thread_.joinable()) thread_.join();
  }

  uint16_t port() const override { return 0; }
  uint32_t open_requests() const override { return 0; }
  // It makes a waiting accept fail with EINVAL.
  void StopAccepting() override { shutdown(socket_.get(), SHUT_RDWR); }

  void Serve(GrpcServer* grpc, const HttpRoutes* /*routes*/, CallGate* /*gate*/,
             const Certificates* /*certificates*/) override {
    thread_ = std::thread([this, grpc] { AcceptAll(grpc); });
  }

 private:
  void AcceptAll(GrpcServer* grpc) const {
    while (true) {
      const int fd = accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
      if (fd < 0 && errno == EINVAL) return;
      ucred peer{};
      socklen_t size = sizeof peer;
      if (fd < 0) {
        // Out of descriptors, most likely; trying again at once would spin.
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      } else if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
                 peer.uid == geteuid()) {
        grpc->Adopt(fd, false);
      } else {
        close(fd);
      }
    }
  }

  UniqueFd socket_;
  std::thread thread_;
};

}  // namespace

Result<std::unique_ptr<Listener>> BindLocalSocket(const Endpoint& address) {
  sockaddr_un name = {.sun_family = AF_UNIX};
  const size_t length = address.host.copy(name.sun_path, sizeof name.sun_path);
  name.sun_path[0] = '\0';
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!fd.valid() ||
      bind(fd.get(), reinterpret_cast<const sockaddr*>(&name),
           offsetof(sockaddr_un, sun_path) + length) != 0 ||
      listen(fd.get(), SOMAXCONN) != 0) {
    return ErrnoError("cannot listen on " + address.Url());
  }
  return std::unique_ptr<Listener>(std::make_unique<SocketListener>(std::move(fd)));
}

}  // namespace warpline::server
