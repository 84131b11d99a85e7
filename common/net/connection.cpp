#include "common/net/connection.h"

#include <boost/asio/connect.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "common/address.h"

namespace weir::net {

namespace asio = boost::asio;
using asio::use_awaitable;
using asio::ip::tcp;
using boost::system::error_code;
using boost::system::system_error;

struct Connection::Tls {
  Tls(Socket& socket, SSL_CTX* shared) : context(Share(shared)), stream(socket, context) {}

  /// Asio's context takes over a reference.
  static SSL_CTX* Share(SSL_CTX* shared) {
    SSL_CTX_up_ref(shared);
    return shared;
  }

  asio::ssl::context context;
  asio::ssl::stream<Socket&> stream;
};

Connection::Connection(Socket socket, const security::TlsContext* tls)
    : socket_(std::move(socket)),
      tls_(tls != nullptr ? std::make_unique<Tls>(socket_, tls->native()) : nullptr),
      timer_(socket_.get_executor()) {}

Connection::~Connection() = default;

Async<> Connection::Dial(std::string host, int port) {
  tcp::resolver resolver(socket_.get_executor());
  const std::string name = WithoutBrackets(host);
  const std::string service = std::to_string(port);
  const auto addresses = co_await resolver.async_resolve(name, service, use_awaitable);
  if (closed_) throw system_error(asio::error::operation_aborted);
  co_await asio::async_connect(socket_, addresses, use_awaitable);
  Tune();
  if (tls_) co_await tls_->stream.async_handshake(asio::ssl::stream_base::client, use_awaitable);
}

Async<> Connection::Answer() {
  Tune();
  if (tls_) co_await tls_->stream.async_handshake(asio::ssl::stream_base::server, use_awaitable);
}

Async<std::size_t> Connection::Read(Space into) {
  if (tls_) return tls_->stream.async_read_some(into, use_awaitable);
  return socket_.async_read_some(into, use_awaitable);
}

Async<> Connection::Write(std::span<const asio::const_buffer> pieces) {
  if (tls_) {
    co_await asio::async_write(tls_->stream, pieces, use_awaitable);
  } else {
    co_await asio::async_write(socket_, pieces, use_awaitable);
  }
}

Async<> Connection::Leave() {
  CloseAfter(std::chrono::seconds(2));
  error_code error;
  auto noting_errors = asio::redirect_error(use_awaitable, error);
  if (tls_ && SSL_is_init_finished(tls_->stream.native_handle()) != 0) {
    co_await tls_->stream.async_shutdown(noting_errors);
  }
  socket_.shutdown(Socket::shutdown_send, error);
  std::array<char, 8192> discarded{};
  while (!error) co_await socket_.async_read_some(asio::buffer(discarded), noting_errors);
  Close();
}

void Connection::CloseAfter(Duration time) {
  deadline_ = std::chrono::steady_clock::now() + time;
  if (deadline_ < timer_fires_) WatchDeadline();
}

void Connection::Close() {
  closed_ = true;
  error_code ignored;
  socket_.close(ignored);
}

void Connection::Tune() {
  error_code ignored;
  socket_.set_option(tcp::no_delay(true), ignored);
  socket_.set_option(Socket::keep_alive(true), ignored);
}

// A deadline that moves later leaves the timer alone, which sets itself again when it fires.
void Connection::WatchDeadline() {
  timer_fires_ = deadline_;
  if (deadline_ == Instant::max()) return;
  timer_.expires_at(deadline_);
  timer_.async_wait([weak = weak_from_this()](error_code replaced) {
    const auto self = weak.lock();
    if (replaced || !self || self->closed_) return;
    if (std::chrono::steady_clock::now() < self->deadline_) return self->WatchDeadline();
    self->timed_out_ = true;
    self->Close();
  });
}

std::string CauseOf(const std::exception& error) {
  const auto* system = dynamic_cast<const system_error*>(&error);
  return system != nullptr ? system->code().message() : error.what();
}

}  // namespace weir::net
