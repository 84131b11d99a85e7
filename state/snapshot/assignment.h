#pragma once

#include <cstdint>

#include "proto/control.pb.h"
#include "state/snapshot/metadata.h"

namespace weir::state {

struct DroppedInFlight {
  std::uint64_t rows = 0;
  std::uint64_t size_bytes = 0;
};
/// Forgets the in-flight rows, without reading them.
DroppedInFlight DropInFlight(proto::Metadata& metadata);

/// What one task of `graph` needs of a restorable snapshot, with absolute paths.
proto::TaskRestore AssignState(const StoredSnapshot& snapshot, const proto::JobGraph& graph,
                               std::uint32_t vertex, std::uint32_t subtask);

}  // namespace weir::state
