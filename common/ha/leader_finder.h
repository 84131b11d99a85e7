#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "api/time.h"
#include "common/config/configuration.h"

namespace weir::ha {

/// Where the leading JobManager listens.
struct Leader {
  /// Rises with each change of leader.
  std::uint64_t epoch = 0;
  std::string control_host;
  int control_port = 0;
  std::string rest_host;
  int rest_port = 0;

  bool operator==(const Leader&) const = default;
};

/// Follows the leader that ZooKeeper names. Thread-safe.
class LeaderFinder {
 public:
  virtual ~LeaderFinder() = default;

  /// The last one that was announced, which may have died since. Waits up to `patience` for a
  /// first.
  virtual std::optional<Leader> Find(Duration patience) = 0;
};

/// Null unless `high-availability.type` is `zookeeper`: otherwise the leader's address is the
/// configured one. `on_change` is called on the finder's thread when another leader is announced.
std::unique_ptr<LeaderFinder> MakeLeaderFinder(const config::Configuration& configuration,
                                               std::function<void()> on_change = {});

}  // namespace weir::ha
