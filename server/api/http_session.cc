#include "server/api/http_session.h"

#include <boost/asio/post.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/ssl/ssl_stream.hpp>

#include "common/text.h"

namespace warpline::server {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;

// As in gRPC.
constexpr size_t kMaxBodyBytes = size_t{4} << 20;
// Cookies of other services on the same host arrive too.
constexpr uint32_t kMaxHeaderBytes = 32U << 10;
constexpr std::chrono::seconds kSocketTimeout{60};

template <typename Stream>
class HttpSession : public std::enable_shared_from_this<HttpSession<Stream>> {
 public:
  static constexpr bool kTls = !std::is_same_v<Stream, beast::tcp_stream>;

  HttpSession(Stream stream, bool from_loopback, const HttpRoutes* routes,
              asio::thread_pool* workers)
      : stream_(std::move(stream)),
        from_loopback_(from_loopback),
        routes_(routes),
        workers_(workers) {}

  void Start() {
    if constexpr (kTls) {
      ArmTimeout();
      stream_.async_handshake(asio::ssl::stream_base::server,
                              [self = this->shared_from_this()](beast::error_code error) {
                                if (!error) self->Read();
                              });
    } else {
      Read();
    }
  }

 private:
  void ArmTimeout() { beast::get_lowest_layer(stream_).expires_after(kSocketTimeout); }

  void Read() {
    parser_.emplace();
    parser_->body_limit(kMaxBodyBytes);
    parser_->header_limit(kMaxHeaderBytes);
    ArmTimeout();
    // The header alone first: Beast 1.74 overlooks the body limit when it reads both at once.
    http::async_read_header(
        stream_, buffer_, *parser_,
        beast::bind_front_handler(&HttpSession::OnHeader, this->shared_from_this()));
  }

  void OnHeader(beast::error_code error, size_t /*bytes*/) {
    if (error) return Refuse(error);
    http::async_read(stream_, buffer_, *parser_,
                     beast::bind_front_handler(&HttpSession::OnBody, this->shared_from_this()));
  }

  void OnBody(beast::error_code error, size_t /*bytes*/) {
    if (error) return Refuse(error);
    http::request<http::string_body> message = parser_->release();
    HttpRequest request = {.method = std::string(message.method_string()),
                           .target = std::string(message.target()),
                           .body = std::move(message.body()),
                           .tls = kTls,
                           .from_loopback = from_loopback_};
    request.address =
        beast::get_lowest_layer(stream_).socket().remote_endpoint(error).address().to_string();
    for (const auto& field : message) {
      request.headers[Lowercase(std::string(field.name_string()))] = std::string(field.value());
    }
    keep_alive_ = message.keep_alive();
    head_only_ = message.method() == http::verb::head;
    asio::post(*workers_, [self = this->shared_from_this(), request = std::move(request)] {
      asio::post(
          self->stream_.get_executor(),
          beast::bind_front_handler(&HttpSession::Write, self, self->routes_->Handle(request)));
    });
  }

  void Refuse(beast::error_code error) {
    if (error != http::error::body_limit && error != http::error::header_limit) return;
    keep_alive_ = false;
    HttpResponse response = HttpRoutes::Failure(Error(
        Code::kInvalidArgument, "a request holds at most {} KiB of headers and {} MiB of body",
        kMaxHeaderBytes >> 10, kMaxBodyBytes >> 20));
    response.status = static_cast<unsigned>(http::status::payload_too_large);
    Write(std::move(response));
  }

  void Write(HttpResponse response) {
    response_ = {};
    response_.result(response.status);
    for (const auto& [name, value] : response.headers) response_.set(name, value);
    response_.keep_alive(keep_alive_);
    if (response_.result() != http::status::no_content)
      response_.content_length(response.body.size());
    if (!head_only_) response_.body() = std::move(response.body);
    ArmTimeout();
    http::async_write(stream_, response_,
                      [self = this->shared_from_this()](beast::error_code error, size_t) {
                        if (!error && self->keep_alive_) self->Read();
                      });
  }

  Stream stream_;
  bool from_loopback_;
  const HttpRoutes* routes_;
  asio::thread_pool* workers_;
  beast::flat_buffer buffer_;
  std::optional<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> response_;
  bool keep_alive_ = false;
  bool head_only_ = false;
};

}  // namespace

void StartHttpSession(asio::ip::tcp::socket socket, asio::ssl::context* tls, bool from_loopback,
                      const HttpRoutes* routes, asio::thread_pool* workers) {
  const auto start = [&](auto stream) {
    std::make_shared<HttpSession<decltype(stream)>>(std::move(stream), from_loopback, routes,
                                                    workers)
        ->Start();
  };
  if (tls != nullptr) {
    start(beast::ssl_stream<beast::tcp_stream>(std::move(socket), *tls));
  } else {
    start(beast::tcp_stream(std::move(socket)));
  }
}

}  // namespace warpline::server
