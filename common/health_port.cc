#include "common/health_port.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <deque>

#include "common/clock.h"
#include "common/endpoint.h"
#include "common/log.h"

namespace warpline {
namespace {

constexpr size_t kMaxVisitors = 64;
constexpr size_t kMaxProbeBytes = 16384;
constexpr int64_t kVisitNs = 10 * kSecond;
constexpr std::chrono::milliseconds kAcceptRetryDelay{50};

// Sets the port of `address` to the one that was bound.
Result<UniqueFd> ListenOn(Endpoint* address) {
  const std::string what = "cannot listen on " + address->Authority();
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error =
      getaddrinfo(address->host.c_str(), std::to_string(address->port).c_str(), &hints, &found);
  if (error != 0) return Error(Code::kFailedPrecondition, "{}: {}", what, gai_strerror(error));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);

  UniqueFd fd(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  if (!fd.valid() || setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(fd.get(), found->ai_addr, found->ai_addrlen) != 0 || listen(fd.get(), SOMAXCONN) != 0 ||
      getsockname(fd.get(), found->ai_addr, &found->ai_addrlen) != 0) {
    return ErrnoError(what);
  }
  // The port has the same place in both families.
  address->port = ntohs(reinterpret_cast<const sockaddr_in*>(found->ai_addr)->sin_port);
  return fd;
}

std::string PlainResponse(std::string_view status, std::string_view body, bool head_only = false) {
  return Format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
      "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
      status, body.size(), head_only ? "" : body);
}

}  // namespace

struct HealthPort::Visitor {
  UniqueFd fd;
  int64_t deadline_ns;
  std::string request;
  std::string unsent;
};

Result<std::unique_ptr<HealthPort>> HealthPort::Start(const std::string& address,
                                                      Handlers handlers) {
  Result<Endpoint> endpoint = Endpoint::Parse(address);
  if (!endpoint.ok() || endpoint->Authority() != Lowercase(address)) {
    return Error(Code::kInvalidArgument, "--metrics-listen: '{}' is not HOST:PORT", address);
  }
  std::unique_ptr<HealthPort> port(new HealthPort);
  port->handlers_ = std::move(handlers);
  ASSIGN_OR_RETURN(port->listener_, ListenOn(&*endpoint));
  ASSIGN_OR_RETURN(port->alive_, Pipe::Create());
  port->thread_ = std::thread(&HealthPort::Serve, port.get());
  Log(LogLevel::kInfo, "health and metrics at http://{}", endpoint->Authority());
  return port;
}

HealthPort::~HealthPort() {
  alive_.write.Close();
  if (thread_.joinable()) thread_.join();
}

void HealthPort::Serve() const {
  std::deque<Visitor> visitors;
  while (true) {
    std::vector<pollfd> watched = {{alive_.read.get(), 0, 0}, {listener_.get(), POLLIN, 0}};
    for (const Visitor& visitor : visitors) {
      watched.push_back(
          {visitor.fd.get(), static_cast<short>(visitor.unsent.empty() ? POLLIN : POLLOUT), 0});
    }
    if (poll(watched.data(), watched.size(), visitors.empty() ? -1 : 1000) < 0) continue;
    if (watched[0].revents != 0) return;
    for (size_t i = 0; i < visitors.size(); ++i) {
      if (watched[i + 2].revents != 0 && !Advance(&visitors[i])) visitors[i].deadline_ns = 0;
    }
    const int64_t now_ns = MonotonicNs();
    std::erase_if(visitors, [&](const Visitor& visitor) { return visitor.deadline_ns < now_ns; });

    if (watched[1].revents == 0) continue;
    UniqueFd fd(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!fd.valid()) {
      // Out of descriptors, most likely; trying again at once would spin.
      std::this_thread::sleep_for(kAcceptRetryDelay);
      continue;
    }
    // The oldest gives way, so that silent connections cannot keep a probe out.
    if (visitors.size() == kMaxVisitors) visitors.pop_front();
    visitors.push_back({std::move(fd), now_ns + kVisitNs});
  }
}

bool HealthPort::Advance(Visitor* visitor) const {
  if (visitor->unsent.empty()) {
    std::array<char, 4096> bytes;
    const ssize_t size = recv(visitor->fd.get(), bytes.data(), bytes.size(), 0);
    if (size <= 0) return size < 0 && errno == EAGAIN;
    visitor->request.append(bytes.data(), static_cast<size_t>(size));
    if (visitor->request.find("\r\n\r\n") == std::string::npos) {
      return visitor->request.size() < kMaxProbeBytes;
    }
    visitor->unsent = Answer(visitor->request);
  }
  const ssize_t sent =
      send(visitor->fd.get(), visitor->unsent.data(), visitor->unsent.size(), MSG_NOSIGNAL);
  if (sent < 0) return errno == EAGAIN;
  return !visitor->unsent.erase(0, static_cast<size_t>(sent)).empty();
}

std::string HealthPort::Answer(std::string_view request) const {
  const std::vector<std::string_view> words = Split(request, ' ');
  const bool head_only = words[0] == "HEAD";
  const std::string_view path =
      words.size() > 1 && (words[0] == "GET" || head_only) ? Split(words[1], '?').front() : "";
  if (path == "/healthz") return PlainResponse("200 OK", "ok\n", head_only);
  if (path == "/readyz") {
    const Status ready = handlers_.ready();
    if (ready.ok()) return PlainResponse("200 OK", "ok\n", head_only);
    return PlainResponse("503 Service Unavailable", ready.message() + "\n", head_only);
  }
  if (path == "/metrics") {
    MetricsPage page;
    page.AddProcess();
    handlers_.metrics(&page);
    return PlainResponse("200 OK", page.text(), head_only);
  }
  return PlainResponse("404 Not Found", "GET /healthz, /readyz or /metrics\n", head_only);
}

}  // namespace warpline
