#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/state.h"
#include "state/snapshot/metadata.h"

// What a snapshot holds and whether it is whole, without its job.
namespace weir::state {

/// Leaves only that operator in `snapshot`. Throws UsageError if there is none.
void KeepOnlyOperator(StoredSnapshot& snapshot, const std::string& id);

/// `keyed`, `timers`, `split`, `union` or `broadcast`.
std::string_view KindName(StateKind kind);

struct StateSize {
  StateSpec spec;
  std::uint64_t size_bytes = 0;
};

struct OperatorSizes {
  std::uint64_t size_bytes = 0;
  std::vector<std::uint64_t> bytes_by_subtask;
  std::vector<StateSize> states;
  /// The part of the states that a restore replays from the changelog.
  std::uint64_t changelog_bytes = 0;
  std::uint64_t in_flight_rows = 0;
  std::uint64_t in_flight_bytes = 0;
};

/// Stored sizes, from the metadata alone. They include what later layers override.
OperatorSizes MeasureOperator(const proto::OperatorState& state);

struct Verdict {
  /// Of the extents that are whole.
  std::uint64_t checked_bytes = 0;
  /// By absolute path, the first problem of each missing, truncated or damaged file.
  std::map<std::string, std::string> problems;
};

/// Reads every block that the snapshot refers to.
Verdict Verify(FileSystem& files, const StoredSnapshot& snapshot);

}  // namespace weir::state
