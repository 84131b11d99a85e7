#pragma once

#include <memory>

#include "common/config/configuration.h"
#include "taskmanager/network/transport.h"

namespace weir::taskmanager {

/// The data plane over TCP. All that one TaskManager sends to another shares one connection.
///
/// One thread reads every connection, and always drains them: credit is memory that the receiver
/// has reserved. A sender writes for itself while the socket has room, and leaves the rest to that
/// thread. Ownership: outlives its links.
class TcpTransport final : public Transport {
 public:
  static constexpr std::size_t kMaxInbound = 4096;

  /// Listens on the first configured port that is free, or throws Error; throws UsageError if TLS
  /// is asked for and unusable. `receiver` gets what arrives. A peer counts as lost if it takes no
  /// data, or stops within a frame, for the heartbeat timeout.
  TcpTransport(const config::Configuration& configuration, Link& receiver);
  ~TcpTransport() override;

  std::uint16_t port() const;
  std::unique_ptr<Link> Connect(const Endpoint& peer, BrokenHandler on_broken) override;

 private:
  struct Network;
  std::unique_ptr<Network> network_;
};

}  // namespace weir::taskmanager
