#include "server/api/listener.h"

#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <thread>

#include "common/text.h"
#include "common/units.h"
#include "server/api/http_session.h"
#include "server/api/protocol_sniffer.h"
#include "server/operation/connection_count.h"

namespace warpline::server {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;

// A browser that follows a run holds one.
constexpr size_t kHttpWorkers = 64;
constexpr std::chrono::seconds kGreetingTimeout{10};
constexpr std::chrono::milliseconds kRetryDelay{20};
// So many connections past the limit are told why; the rest are closed at once.
constexpr size_t kExplainedRefusals = 64;

bool IsLoopbackPeer(const tcp::socket& socket) {
  ErrorCode error;
  const asio::ip::address peer = socket.remote_endpoint(error).address();
  if (error) return false;
  if (!peer.is_v6() || !peer.to_v6().is_v4_mapped()) return peer.is_loopback();
  return asio::ip::make_address_v4(asio::ip::v4_mapped, peer.to_v6()).is_loopback();
}

// A connection whose protocol is not yet known.
struct Newcomer {
  explicit Newcomer(tcp::socket accepted)
      : socket(std::move(accepted)),
        deadline(socket.get_executor()),
        retry(socket.get_executor()) {}

  tcp::socket socket;
  asio::steady_timer deadline;
  asio::steady_timer retry;
  std::chrono::milliseconds retry_delay = kRetryDelay;
  Status refusal;
};

class AsioListener : public Listener {
 public:
  ~AsioListener() override {
    io_.stop();
    if (thread_.joinable()) thread_.join();
    workers_.stop();
    workers_.join();
  }

  // Asio's errors are thrown.
  void Open(const Endpoint& address) {
    const tcp::endpoint local =
        *tcp::resolver(io_).resolve(address.host, std::to_string(address.port)).begin();
    acceptor_.open(local.protocol());
    acceptor_.set_option(tcp::acceptor::reuse_address(true));
    acceptor_.bind(local);
    acceptor_.listen();
    port_ = acceptor_.local_endpoint().port();
  }

  uint16_t port() const override { return port_; }

  void Serve(GrpcServer* grpc, const HttpRoutes* routes, CallGate* gate,
             const Certificates* certificates) override {
    grpc_ = grpc;
    certificates_ = certificates;
    http_.routes = routes;
    http_.gate = gate;
    http_.workers = &workers_;
    connections_.emplace(gate->limits().connections);
    Accept();
    thread_ = std::thread([this] {
      // Answers are still to be written after the port has closed.
      const auto keep_running = asio::make_work_guard(io_);
      io_.run();
    });
  }

  void StopAccepting() override {
    asio::post(io_, [this] {
      ErrorCode ignored;
      acceptor_.close(ignored);
    });
  }

  uint32_t open_requests() const override { return http_.open_requests; }

 private:
  void Accept() {
    acceptor_.async_accept([this](ErrorCode error, tcp::socket socket) {
      if (!acceptor_.is_open()) return;
      if (!error) {
        Greet(std::make_shared<Newcomer>(std::move(socket)));
        return Accept();
      }
      // Out of descriptors, most likely; trying again at once would spin.
      accept_retry_.expires_after(kRetryDelay);
      accept_retry_.async_wait([this](ErrorCode) { Accept(); });
    });
  }

  void Greet(const std::shared_ptr<Newcomer>& newcomer) {
    if (const size_t excess = connections_->Add(newcomer->socket.native_handle()); excess > 0) {
      newcomer->refusal = http_.gate->metrics().CountRefusal(
          Limit::kConnections,
          Error(Code::kUnavailable, "the server is at its limit of {} (--max-connections)",
                CountOf(http_.gate->limits().connections, "connection", "connections")));
      if (excess > kExplainedRefusals) return;
    }
    ErrorCode ignored;
    newcomer->socket.set_option(tcp::no_delay(true), ignored);
    newcomer->socket.native_non_blocking(true, ignored);
    newcomer->deadline.expires_after(kGreetingTimeout);
    newcomer->deadline.async_wait([weak = std::weak_ptr(newcomer)](ErrorCode error) {
      if (const auto late = weak.lock(); late && !error) late->socket.close(error);
    });
    AwaitBytes(newcomer);
  }

  void AwaitBytes(const std::shared_ptr<Newcomer>& newcomer) {
    newcomer->socket.async_wait(tcp::socket::wait_read, [this, newcomer](ErrorCode error) {
      if (!error) Sniff(newcomer);
    });
  }

  // The bytes are only peeked at, so whoever takes the connection finds it untouched.
  void Sniff(const std::shared_ptr<Newcomer>& newcomer) {
    std::array<char, 16384> bytes;
    const ssize_t size =
        recv(newcomer->socket.native_handle(), bytes.data(), bytes.size(), MSG_PEEK);
    if (size < 0 && errno == EAGAIN) return AwaitBytes(newcomer);
    if (size <= 0) return;
    if (const auto protocol = SniffProtocol({bytes.data(), static_cast<size_t>(size)})) {
      return HandOver(std::move(newcomer->socket), *protocol, newcomer->refusal);
    }
    // The socket stays readable, so only time can be waited for.
    newcomer->retry.expires_after(newcomer->retry_delay);
    newcomer->retry_delay += newcomer->retry_delay / 2;
    newcomer->retry.async_wait([this, newcomer](ErrorCode) { Sniff(newcomer); });
  }

  // A gRPC client that is turned away asks for the reason over HTTP.
  void HandOver(tcp::socket socket, Protocol protocol, Status refusal) {
    const bool from_loopback = IsLoopbackPeer(socket);
    if (protocol.tls && certificates_ == nullptr) return;
    if (!protocol.tls && certificates_ != nullptr && certificates_->is_mutual()) {
      refusal = {Code::kPermissionDenied,
                 "this server speaks only https://, with a client certificate (--client-ca)"};
    }
    if (!protocol.grpc) {
      std::optional<asio::ssl::context> tls;
      if (protocol.tls) {
        // Asio takes a reference here, and the connection takes one of its own.
        const auto current = certificates_->current();
        SSL_CTX_up_ref(current->context.get());
        tls.emplace(current->context.get());
      }
      // Plain HTTP from afar goes through only to be told to use https.
      StartHttpSession(
          {std::move(socket), tls ? &*tls : nullptr, from_loopback, std::move(refusal)}, &http_);
    } else if (refusal.ok() && (protocol.tls || from_loopback)) {
      ErrorCode error;
      const int fd = socket.release(error);
      if (!error) grpc_->Adopt(fd, protocol.tls);
    }
  }

  // Sessions end with `io_` and `workers_`, so what they use comes before.
  HttpSetting http_;
  asio::io_context io_{1};
  asio::thread_pool workers_{kHttpWorkers};
  tcp::acceptor acceptor_{io_};
  asio::steady_timer accept_retry_{io_};
  uint16_t port_ = 0;
  GrpcServer* grpc_ = nullptr;
  const Certificates* certificates_ = nullptr;
  std::optional<ConnectionCount> connections_;
  std::thread thread_;
};

}  // namespace

Result<std::unique_ptr<Listener>> Listener::Bind(const Endpoint& address) {
  auto listener = std::make_unique<AsioListener>();
  try {
    listener->Open(address);
  } catch (const boost::system::system_error& error) {
    const bool in_use = error.code() == asio::error::address_in_use;
    return Error(in_use ? Code::kAlreadyExists : Code::kFailedPrecondition,
                 "cannot listen on {}: {}", address.Authority(), error.code().message());
  }
  return std::unique_ptr<Listener>(std::move(listener));
}

}  // namespace warpline::server
