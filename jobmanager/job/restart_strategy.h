#pragma once

#include <memory>
#include <optional>

#include "api/time.h"
#include "common/config/configuration.h"
#include "common/ids.h"

namespace weir::jobmanager {

/// Decides whether and when one job restarts.
class RestartStrategy {
 public:
  virtual ~RestartStrategy() = default;
  /// Called once for each failed attempt. Returns the delay, or nothing if the job fails for good.
  virtual std::optional<Duration> OnFailure(Instant now) = 0;
};

/// Unless one is configured, a job with a checkpoint interval gets exponential-delay, and any other
/// is not restarted. Jitter is drawn from `random`, which outlives the strategy.
std::unique_ptr<RestartStrategy> MakeRestartStrategy(const config::Configuration& configuration,
                                                     IdGenerator& random);

}  // namespace weir::jobmanager
