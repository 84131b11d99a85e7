#pragma once

#include <sys/types.h>

#include <functional>
#include <list>
#include <optional>

#include "common/config/configuration.h"
#include "common/net/port.h"

namespace weir::jobmanager {

/// Accepts TaskManagers' connections for gRPC, whose own listener takes any number of them, and
/// stops for good once it has run out of descriptors.
class ControlPort {
 public:
  static constexpr std::size_t kMaxConnections = 4096;

  /// Binds the port. Throws Error if it cannot.
  explicit ControlPort(const config::Configuration& configuration);

  /// `adopt` is called on the port's thread with each socket that has begun to speak. The socket
  /// does not block, and is then its to close.
  void Open(std::function<void(int socket)> adopt);
  void StopAdmitting() { port_->Stop(); }
  int number() const { return port_->number(); }

 private:
  /// A socket that was given away. It is open for as long as its number stands for its inode.
  struct Adopted {
    int socket;
    ino_t inode;
  };

  net::Async<> HandOver(std::shared_ptr<net::Connection> connection);

  std::function<void(int)> adopt_;
  std::list<Adopted> adopted_;     // The port's thread's.
  std::optional<net::Port> port_;  // Last, since its thread uses the rest.
};

}  // namespace weir::jobmanager
