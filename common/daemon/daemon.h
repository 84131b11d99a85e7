#pragma once

#include <functional>

#include "common/config/configuration.h"
#include "common/config/options/security_options.h"

namespace weir {

/// A daemon's `main`: reads the arguments and the configuration, sets up logging and signals, and
/// calls `serve`. Call it before any thread starts. Returns the exit status: 0 once `serve` has
/// returned, 2 after a UsageError and 1 after any other exception.
int RunDaemon(config::DaemonKind kind, int argc, char** argv,
              std::function<void(const config::Configuration&)> serve);

/// Blocks until SIGTERM or SIGINT. For `serve` to call once it is running.
void AwaitTermination();

}  // namespace weir
