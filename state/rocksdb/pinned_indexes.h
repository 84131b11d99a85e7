#pragma once

#include <memory>

#include "state/rocksdb/memory_budget.h"

namespace rocksdb {
struct Options;
}

namespace weir::state {

/// Keeps the indexes and filters of new tables in the cache for as long as `memory` has room for
/// them. A read of cold state otherwise looks up, and often reloads, a piece of each table's
/// filter. The table options cannot be changed afterwards.
void PinIndexes(rocksdb::Options& options, std::shared_ptr<const MemoryBudget> memory);

}  // namespace weir::state
