#pragma once

#include "state/snapshot/metadata.h"

namespace weir::client {

/// Writes a JSON line to standard output for each record, timer, item and row (docs/snapshots.md).
void PrintContents(FileSystem& files, const state::StoredSnapshot& snapshot);

}  // namespace weir::client
