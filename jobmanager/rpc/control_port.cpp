#include "jobmanager/rpc/control_port.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <boost/asio/use_awaitable.hpp>

#include "api/error.h"
#include "common/address.h"
#include "common/config/options/daemon_options.h"

namespace weir::jobmanager {
namespace {

ino_t InodeOfSocket(int socket) {
  struct stat status {};
  return fstat(socket, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

ControlPort::ControlPort(const config::Configuration& configuration) {
  const std::string host = configuration.Get(config::kJobManagerBindHost);
  const auto port = static_cast<std::uint16_t>(configuration.Get(config::kJobManagerBindPort));
  try {
    port_.emplace(host, std::array{port},
                  net::Port::Rules{.name = "control",
                                   .serve = std::bind_front(&ControlPort::HandOver, this)});
  } catch (const Error& error) {
    throw Error(fmt::format(
        "listen for TaskManagers on {}: {} (see jobmanager.rpc.port and jobmanager.bind-host)",
        JoinHostAndPort(host, port), error.what()));
  }
}

void ControlPort::Open(std::function<void(int socket)> adopt) {
  adopt_ = std::move(adopt);
  port_->Start();
}

net::Async<> ControlPort::HandOver(std::shared_ptr<net::Connection> connection) {
  net::Connection::Socket& socket = connection->socket();
  co_await socket.async_wait(net::Connection::Socket::wait_read, boost::asio::use_awaitable);
  if (socket.available() == 0) co_return;  // It has hung up.
  if (adopted_.size() >= kMaxConnections) {
    adopted_.remove_if([](const Adopted& it) { return InodeOfSocket(it.socket) != it.inode; });
  }
  if (adopted_.size() >= kMaxConnections) {
    throw Error(fmt::format("{} connections are open already", kMaxConnections));
  }
  socket.native_non_blocking(true);
  const int number = socket.release();
  adopted_.push_back({number, InodeOfSocket(number)});
  adopt_(number);
}

}  // namespace weir::jobmanager
