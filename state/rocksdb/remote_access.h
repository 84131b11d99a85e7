#pragma once

#include "api/operator.h"
#include "state/keyed/remote_reads.h"
#include "state/rocksdb/remote_tables.h"

namespace weir::state {

/// What the states of a backend with remote tables share. Threading: the task's thread.
struct RemoteAccess {
  /// How far the task is with a slice: see RemoteReads.
  enum class Phase {
    kUnwatched,  ///< There has been none, so every call waits for its reads.
    kBetweenSlices,
    kNaming,
    kLookingAhead,
    kRunning,
  };

  RemoteTables& tables;
  /// Records that the task's thread waited for, since nobody had fetched them ahead.
  Counter& blocking_reads;
  Phase phase = Phase::kUnwatched;
  /// Of the keys that the slice has named so far.
  RemoteReads::Readiness readiness = RemoteReads::Readiness::kReady;
  /// How often the task has looked ahead.
  std::uint64_t looks_ahead = 0;
};

}  // namespace weir::state
