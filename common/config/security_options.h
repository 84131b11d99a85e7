#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/config/configuration.h"

/// Handles on the options of docs/security.md, as in options.h.
namespace weir::config {

extern const Option<bool> kAllowUnauthenticated;

/// Whether it is `localhost` or a loopback address. No other name is looked up, since what it
/// stands for may change, or differ on the machine that runs the daemon.
bool IsLoopback(std::string_view host);

enum class DaemonKind : std::uint8_t { kJobManager, kTaskManager };

/// Throws UsageError if that daemon would listen beyond loopback on a port that asks for no proof,
/// and the configuration does not allow that.
void RequireGuardedPorts(const Configuration& configuration, DaemonKind daemon);

}  // namespace weir::config
