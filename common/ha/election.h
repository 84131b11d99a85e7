#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/ha/leader_finder.h"
#include "common/ha/term.h"

namespace weir::ha {

/// A term as its winner holds it. Thread-safe.
class Office : public Term {
 public:
  /// Blocks until the term is over or the election is stopped, and says why.
  virtual std::string AwaitEnd() = 0;
  /// Lets another JobManager lead at once. Later calls throw Deposed.
  virtual void Resign() = 0;
};

/// One JobManager's part in choosing the cluster's leader. Thread-safe.
class Election {
 public:
  virtual ~Election() = default;

  /// Blocks, through any outage, until this JobManager leads and is announced as `self`, whose
  /// epoch is ignored. Returns null once the election is stopped. One call at a time.
  virtual std::shared_ptr<Office> Win(Leader self) = 0;
  /// While Win waits: the JobManager that leads, if one is known to.
  virtual std::optional<Leader> leader() = 0;
  /// Ends Win and AwaitEnd.
  virtual void Stop() = 0;
};

/// Leadership is a lock on a file in `directory`, which is local and exists.
std::unique_ptr<Election> MakeFileElection(const std::string& directory);
/// Leadership is an ephemeral node.
std::unique_ptr<Election> MakeZooKeeperElection(const config::Configuration& configuration);

}  // namespace weir::ha
