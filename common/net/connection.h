#pragma once

#include <array>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/buffer.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <memory>
#include <span>
#include <string>

#include "api/time.h"
#include "common/security/tls.h"

namespace weir::net {

template <typename T = void>
using Async = boost::asio::awaitable<T>;

/// A TCP connection, with or without TLS, and a deadline at which it closes. Operations throw
/// boost::system::system_error; one read and one write may be under way at a time.
///
/// Ownership: shared by the coroutines that use it. Threading: its executor's one thread.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  using Socket = boost::asio::ip::tcp::socket;
  using Space = std::array<boost::asio::mutable_buffer, 2>;

  /// `tls` may be null.
  Connection(Socket socket, const security::TlsContext* tls);
  ~Connection();

  /// One of these comes first. Each includes the TLS handshake.
  Async<> Dial(std::string host, int port);
  Async<> Answer();

  /// Returns how many bytes it read, which is at least one.
  Async<std::size_t> Read(Space into);
  Async<> Write(std::span<const boost::asio::const_buffer> pieces);
  /// Closes so that what was written reaches a peer that is still sending, which a plain close
  /// would reset. Throws nothing.
  Async<> Leave();

  /// Cheap enough to call for every read.
  void CloseAfter(Duration time);
  void KeepOpen() { deadline_ = Instant::max(); }
  void Close();

  bool closed() const { return closed_; }
  bool timed_out() const { return timed_out_; }
  bool secure() const { return tls_ != nullptr; }
  Socket& socket() { return socket_; }

 private:
  struct Tls;

  void Tune();
  void WatchDeadline();

  Socket socket_;
  std::unique_ptr<Tls> tls_;
  boost::asio::steady_timer timer_;
  Instant deadline_ = Instant::max();
  Instant timer_fires_ = Instant::max();
  bool closed_ = false;
  bool timed_out_ = false;
};

/// What went wrong, without Boost's source locations.
std::string CauseOf(const std::exception& error);

}  // namespace weir::net
