#include "common/net/port.h"

#include <algorithm>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <future>

#include "api/error.h"
#include "common/address.h"
#include "common/config/options/security_options.h"
#include "common/log.h"
#include "common/thread_executor.h"

namespace weir::net {

namespace asio = boost::asio;
using asio::use_awaitable;
using asio::ip::tcp;
using boost::system::error_code;
using boost::system::system_error;

namespace {

/// Drops those that are closed, and `other`.
void Prune(std::list<std::weak_ptr<Connection>>& connections, const Connection& other) {
  connections.remove_if([&](const std::weak_ptr<Connection>& each) {
    const auto held = each.lock();
    return !held || held->closed() || held.get() == &other;
  });
}

/// As a probe of the port does, or a peer that is done.
bool IsHangUp(const std::exception& error) {
  const auto* system = dynamic_cast<const system_error*>(&error);
  if (system == nullptr) return false;
  const error_code code = system->code();
  return code == asio::error::eof || code == asio::error::connection_reset ||
         code == asio::error::broken_pipe || code == asio::ssl::error::stream_truncated;
}

}  // namespace

Port::Port(const std::string& host, std::span<const std::uint16_t> ports, Rules rules)
    : rules_(std::move(rules)) {
  std::string cause;
  for (const std::uint16_t port : ports) {
    try {
      Bind(host, port);
      return;
    } catch (const system_error& error) {
      cause = error.code() == asio::error::address_in_use ? "the port is in use" : CauseOf(error);
    }
  }
  throw Error(cause);
}

void Port::Bind(const std::string& host, std::uint16_t port) {
  const auto found = tcp::resolver(io_).resolve(WithoutBrackets(host), std::to_string(port),
                                                tcp::resolver::numeric_service);
  // Only one of a name's addresses is tried, or two daemons could share a name and port in silence.
  const auto v4 = std::find_if(found.begin(), found.end(),
                               [](const auto& each) { return each.endpoint().address().is_v4(); });
  const tcp::endpoint endpoint = (v4 != found.end() ? v4 : found.begin())->endpoint();
  if (IsLoopback(host) && !endpoint.address().is_loopback()) {
    throw Error("on this machine that name is not a loopback address");
  }
  tcp::acceptor acceptor(io_, endpoint.protocol());
  acceptor.set_option(tcp::acceptor::reuse_address(true));
  if (endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false));
  acceptor.bind(endpoint);
  acceptor.listen();
  number_ = acceptor.local_endpoint().port();
  acceptor_ = std::move(acceptor);
}

void Port::Start() {
  asio::co_spawn(io_, Accept(), asio::detached);
  thread_ = std::thread([this] {
    NameThisThread(rules_.name);
    const auto even_when_idle = asio::make_work_guard(io_);
    io_.run();
  });
}

void Port::Close() {
  std::promise<void> closed;
  asio::post(io_, [&] {
    error_code ignored;
    acceptor_.close(ignored);
    strangers_.splice(strangers_.end(), admitted_);
    for (const auto& each : strangers_) {
      if (const auto open = each.lock()) open->Close();
    }
    closed.set_value();
  });
  closed.get_future().wait();
}

void Port::Stop() {
  io_.stop();
  if (thread_.joinable()) thread_.join();
}

bool Port::Admit(Connection& connection) {
  Prune(admitted_, connection);
  if (connection.closed() || admitted_.size() >= rules_.max_admitted) return false;
  Prune(strangers_, connection);
  admitted_.push_back(connection.weak_from_this());
  connection.KeepOpen();
  return true;
}

void Port::Dismiss(Connection& connection) {
  Prune(admitted_, connection);
  Seat(connection);
}

void Port::Seat(Connection& stranger) {
  Prune(strangers_, stranger);
  if (strangers_.size() >= kMaxStrangers) {
    if (const auto oldest = strangers_.front().lock()) oldest->Close();
  }
  strangers_.push_back(stranger.weak_from_this());
  stranger.CloseAfter(kGreetingTimeout);
}

Async<> Port::Accept() {
  asio::steady_timer pause(io_);
  while (acceptor_.is_open()) {
    std::string failure;
    try {
      tcp::socket socket(io_);
      co_await acceptor_.async_accept(socket, use_awaitable);
      if (!acceptor_.is_open()) break;
      auto connection = std::make_shared<Connection>(std::move(socket), rules_.tls);
      Seat(*connection);
      asio::co_spawn(io_, Attend(std::move(connection)), asio::detached);
    } catch (const std::exception& error) {
      failure = CauseOf(error);
    }
    if (failure.empty() || !acceptor_.is_open()) continue;
    // Such as for want of descriptors, which may pass.
    Complain("anyone", failure);
    pause.expires_after(Millis(100));
    co_await pause.async_wait(use_awaitable);
  }
}

Async<> Port::Attend(std::shared_ptr<Connection> connection) {
  error_code unknown;
  const std::string peer = connection->socket().remote_endpoint(unknown).address().to_string();
  try {
    co_await connection->Answer();
    co_await rules_.serve(connection);
    co_return;
  } catch (const std::exception& error) {
    if (connection->timed_out()) Complain(peer, "it took too long");
    if (connection->closed() || IsHangUp(error)) co_return;
    Complain(peer, CauseOf(error));
  }
  Dismiss(*connection);
  co_await connection->Leave();  // So that an alert of TLS arrives.
}

// A flood of strangers must not flood the log.
void Port::Complain(const std::string& peer, const std::string& cause) {
  const Instant now = std::chrono::steady_clock::now();
  if (now < quiet_until_) return log::Debug("The {} port dropped {}: {}", rules_.name, peer, cause);
  quiet_until_ = now + std::chrono::seconds(10);
  log::Warn("The {} port dropped {}: {}", rules_.name, peer, cause);
}

}  // namespace weir::net
