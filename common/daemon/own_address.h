#pragma once

#include "common/config/configuration.h"
#include "common/config/options/security_options.h"

namespace weir {

/// Gives a daemon that listens beyond loopback, and was not told its own address, one that its
/// peers can reach: what it binds or, if that is every interface, its address on the default route.
void FillInOwnAddress(config::Configuration& configuration, config::DaemonKind daemon);

}  // namespace weir
