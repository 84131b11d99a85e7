#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/config/configuration.h"
#include "common/executor.h"

namespace weir::net {
class HttpService;
}

namespace weir {

/// Answers a supervisor's probes, if `health.port` is set. It listens on loopback only, so it needs
/// no authentication. `/live` succeeds if the event loop turns, and `/ready` if the daemon is also
/// fit for work.
class HealthPort {
 public:
  /// Runs on the event loop, and says why the daemon is not ready, or else nothing.
  using Obstacle = std::function<std::string()>;

  /// `loop` outlives it, and what `obstacle` uses outlives the loop's work. Throws Error if the
  /// port is in use.
  HealthPort(const config::Configuration& configuration, Executor& loop, Obstacle obstacle);
  ~HealthPort();

 private:
  std::unique_ptr<net::HttpService> service_;
};

}  // namespace weir
