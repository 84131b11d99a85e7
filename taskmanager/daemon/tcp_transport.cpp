#include "taskmanager/daemon/tcp_transport.h"

#include <fmt/core.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <deque>
#include <list>
#include <map>
#include <mutex>

#include "api/error.h"
#include "common/config/options/daemon_options.h"
#include "common/config/values.h"
#include "common/net/port.h"
#include "taskmanager/daemon/frame_assembler.h"
#include "taskmanager/network/wire.h"

namespace weir::taskmanager {
namespace {

namespace asio = boost::asio;
using net::Async;
using net::Connection;

/// The connection to one peer, shared by the attempts that use it. It never reconnects, since
/// what was lost in between would go unnoticed. Thread-safe.
class Outbound : public std::enable_shared_from_this<Outbound> {
 public:
  using Subscription = std::list<Transport::BrokenHandler>::iterator;

  Outbound(const asio::any_io_executor& executor, const security::TlsContext* tls)
      : executor_(executor),
        connection_(std::make_shared<Connection>(Connection::Socket(executor), tls)) {}

  void Dial(const Endpoint& peer, Duration timeout) { Spawn(Hold(peer, timeout)); }

  /// Fails once the connection is broken, or closing for want of users.
  std::optional<Subscription> Subscribe(const Transport::BrokenHandler& on_broken) {
    const std::lock_guard lock(mutex_);
    if (phase_ == Phase::kBroken) return std::nullopt;
    return handlers_.insert(handlers_.end(), on_broken);
  }

  void Unsubscribe(Subscription subscription) {
    const std::lock_guard lock(mutex_);
    handlers_.erase(subscription);
    if (!handlers_.empty()) return;
    phase_ = Phase::kBroken;
    asio::post(executor_, [self = shared_from_this()] { self->Break("closed"); });
  }

  void Send(Buffer bytes) {
    std::unique_lock lock(mutex_);
    if (phase_ == Phase::kBroken) return;
    if (phase_ == Phase::kIdle && plain_socket_ >= 0) {
      // The call does not block. If it fails, so will the write of what is left.
      const auto sent =
          send(plain_socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (sent > 0) bytes = bytes.Slice(sent, bytes.size() - sent);
      if (bytes.empty()) return;
    }
    queue_.push_back(std::move(bytes));
    if (std::exchange(phase_, Phase::kQueueing) == Phase::kQueueing) return;
    lock.unlock();
    Spawn(Drain());
  }

 private:
  enum class Phase { kQueueing, kIdle, kBroken };

  /// Runs it on the port's thread, and breaks the connection if it fails.
  void Spawn(Async<> work) {
    asio::co_spawn(executor_, Guard(shared_from_this(), std::move(work)), asio::detached);
  }

  static Async<> Guard(std::shared_ptr<Outbound> self, Async<> work) {
    try {
      co_await std::move(work);
    } catch (const std::exception& error) {
      self->Break(self->connection_->timed_out() ? "it did not answer" : net::CauseOf(error));
    }
  }

  Async<> Hold(Endpoint peer, Duration timeout) {
    connection_->CloseAfter(timeout);
    co_await connection_->Dial(peer.host, peer.port);
    connection_->KeepOpen();
    const int socket = connection_->socket().native_handle();
    const auto timeout_ms = static_cast<unsigned>(timeout / Millis(1));
    setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &timeout_ms, sizeof timeout_ms);
    if (!connection_->secure()) {
      const std::lock_guard lock(mutex_);
      plain_socket_ = socket;
    }
    Spawn(Drain());
    // The peer never writes, so a read ends only when the connection does.
    char unused = 0;
    Connection::Space space;
    space[0] = asio::buffer(&unused, 1);
    co_await connection_->Read(space);
    throw Error("it is not a TaskManager");
  }

  Async<> Drain() {
    for (std::deque<Buffer> batch; !(batch = TakeQueue()).empty();) {
      std::vector<asio::const_buffer> pieces;
      pieces.reserve(batch.size());
      for (const Buffer& bytes : batch) pieces.emplace_back(bytes.data(), bytes.size());
      co_await connection_->Write(pieces);
    }
  }

  std::deque<Buffer> TakeQueue() {
    const std::lock_guard lock(mutex_);
    if (queue_.empty() && phase_ == Phase::kQueueing) phase_ = Phase::kIdle;
    return std::exchange(queue_, {});
  }

  void Break(const std::string& cause) {
    std::vector<Transport::BrokenHandler> handlers;
    {
      const std::lock_guard lock(mutex_);
      if (phase_ != Phase::kBroken) handlers.assign(handlers_.begin(), handlers_.end());
      phase_ = Phase::kBroken;
      queue_.clear();
    }
    connection_->Close();
    for (const auto& handler : handlers) handler(cause);
  }

  const asio::any_io_executor executor_;
  const std::shared_ptr<Connection> connection_;  // The port's thread's.

  std::mutex mutex_;  // Guards the rest.
  Phase phase_ = Phase::kQueueing;
  int plain_socket_ = -1;
  std::deque<Buffer> queue_ = {EncodeGreeting()};
  std::list<Transport::BrokenHandler> handlers_;
};

class TcpLink final : public Link {
 public:
  TcpLink(std::shared_ptr<Outbound> connection, Outbound::Subscription subscription)
      : connection_(std::move(connection)), subscription_(subscription) {}
  ~TcpLink() override { connection_->Unsubscribe(subscription_); }

  void Send(Envelope envelope) override { connection_->Send(EncodeEnvelope(envelope)); }

 private:
  std::shared_ptr<Outbound> connection_;
  Outbound::Subscription subscription_;
};

Async<> AwaitGreeting(Connection& connection) {
  std::array<char, sizeof(WireHeader)> greeting{};
  for (std::size_t size = 0; size < greeting.size();) {
    Connection::Space space;
    space[0] = asio::buffer(greeting) + size;
    size += co_await connection.Read(space);
    RequireGreeting(std::string_view(greeting.data(), size));
  }
}

}  // namespace

struct TcpTransport::Network {
  Network(const config::Configuration& configuration, Link& to)
      : receiver(to),
        timeout(
            std::min<Duration>(configuration.Get(config::kHeartbeatTimeout), std::chrono::days(7))),
        tls(security::TlsContext::Internal(configuration)) {
    const std::string host = configuration.Get(config::kTaskManagerBindHost);
    const std::string ports = configuration.Get(config::kTaskManagerDataBindPort);
    try {
      port.emplace(host, config::ParsePortRange(ports),
                   net::Port::Rules{"data", tls.get(), kMaxInbound,
                                    std::bind_front(&Network::Receive, this)});
    } catch (const Error& error) {
      throw Error(fmt::format("cannot listen for data on {}:{}: {}", host, ports, error.what()));
    }
  }

  /// When it ends the sender notices, and fails the attempts that it concerns.
  Async<> Receive(std::shared_ptr<Connection> connection) {
    co_await AwaitGreeting(*connection);
    if (!port->Admit(*connection)) {
      throw Error(fmt::format("{} connections are open already", kMaxInbound));
    }
    FrameAssembler frames(receiver);
    while (true) {
      // Each read takes the rest of the body straight into its own buffer, and the next header too.
      const FrameAssembler::Space room = frames.Room();
      const Connection::Space space = {asio::buffer(room.body.data(), room.body.size()),
                                       asio::buffer(room.header.data(), room.header.size())};
      const std::size_t size = co_await connection->Read(space);
      frames.OnRead(size);
      frames.within_frame() ? connection->CloseAfter(timeout) : connection->KeepOpen();
    }
  }

  Link& receiver;
  Duration timeout;
  std::unique_ptr<security::TlsContext> tls;
  std::mutex mutex;  // Guards the connections.
  std::map<Endpoint, std::weak_ptr<Outbound>> connections;
  std::optional<net::Port> port;  // Last, since its thread uses the rest.
};

TcpTransport::TcpTransport(const config::Configuration& configuration, Link& receiver)
    : network_(std::make_unique<Network>(configuration, receiver)) {
  network_->port->Start();
}

TcpTransport::~TcpTransport() { network_->port->Stop(); }

std::uint16_t TcpTransport::port() const { return network_->port->number(); }

std::unique_ptr<Link> TcpTransport::Connect(const Endpoint& peer, BrokenHandler on_broken) {
  const std::lock_guard lock(network_->mutex);
  std::erase_if(network_->connections, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Outbound> connection = network_->connections[peer].lock();
  while (true) {
    const bool is_new = !connection;
    if (is_new) {
      connection = std::make_shared<Outbound>(network_->port->executor(), network_->tls.get());
    }
    if (const auto subscription = connection->Subscribe(on_broken)) {
      network_->connections[peer] = connection;
      if (is_new) connection->Dial(peer, network_->timeout);
      return std::make_unique<TcpLink>(connection, *subscription);
    }
    connection.reset();
  }
}

}  // namespace weir::taskmanager
