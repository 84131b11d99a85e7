#pragma once

#include <boost/asio/io_context.hpp>
#include <cstdint>
#include <functional>
#include <list>
#include <string>
#include <thread>

#include "common/net/connection.h"

namespace weir::net {

/// The front of every port. A new connection is a stranger until it has completed the TLS
/// handshake, if there is one, and its protocol has admitted it. A stranger costs no thread, has a
/// few seconds, and keeps no one else out: when too many wait, the one that has waited longest
/// goes.
///
/// Threading: it has one thread, on which all its connections are used.
class Port {
 public:
  static constexpr std::size_t kMaxStrangers = 512;
  static constexpr std::chrono::seconds kGreetingTimeout{10};

  struct Rules {
    /// Such as `REST`, for the log and the thread.
    std::string name;
    /// Null for none. It outlives the port.
    const security::TlsContext* tls = nullptr;
    std::size_t max_admitted = 0;
    /// What it throws closes that connection.
    std::function<Async<>(std::shared_ptr<Connection>)> serve;
  };

  /// Binds the first of `ports` that is free. Throws Error, with the cause alone, if none is.
  Port(const std::string& host, std::span<const std::uint16_t> ports, Rules rules);
  ~Port() { Stop(); }

  void Start();
  /// Closes the port and all that it has accepted, and waits for that. Its thread goes on.
  void Close();
  /// Ends the thread.
  void Stop();

  /// Lifts a stranger's deadline, unless `max_admitted` are open. On the port's thread.
  [[nodiscard]] bool Admit(Connection& connection);
  /// Makes it a stranger again. On the port's thread.
  void Dismiss(Connection& connection);

  std::uint16_t number() const { return number_; }
  boost::asio::any_io_executor executor() { return io_.get_executor(); }

 private:
  using Connections = std::list<std::weak_ptr<Connection>>;

  void Bind(const std::string& host, std::uint16_t port);
  Async<> Accept();
  Async<> Attend(std::shared_ptr<Connection> connection);
  void Seat(Connection& stranger);
  void Complain(const std::string& peer, const std::string& cause);

  Rules rules_;
  boost::asio::io_context io_{1};
  boost::asio::ip::tcp::acceptor acceptor_{io_};
  std::uint16_t number_ = 0;
  Connections strangers_;  // Oldest first.
  Connections admitted_;
  Instant quiet_until_{};
  std::thread thread_;
};

}  // namespace weir::net
