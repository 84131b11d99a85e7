#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "common/config/configuration.h"

namespace weir::config {

extern const Option<std::int64_t> kHealthPort;

/// A daemon's `main`: reads the arguments and the configuration, sets up logging and signals, and
/// calls `serve`. Call it before any thread starts. Returns the exit status: 0 once `serve` has
/// returned, 2 after a UsageError and 1 after any other exception.
int RunDaemon(std::string_view program, int argc, char** argv,
              std::function<void(const Configuration&)> serve);

/// Blocks until SIGTERM or SIGINT. For `serve` to call once it is running.
void AwaitTermination();

/// Such as `0.1.0`.
std::string_view Version();

}  // namespace weir::config
