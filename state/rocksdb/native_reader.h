#pragma once

#include <string>

#include "state/keyed/entry_stream.h"

namespace weir::state {

class RemoteTables;

/// Calls `visit` with runs of the entries of each state that `subtask`, which is one of `owner`'s,
/// keeps in native files. Each key comes once, and no erasure. Some may lie outside `wanted`.
///
/// The extents' paths are absolute. The files are copied to a temporary directory in the local
/// directory `scratch`, or else read through `remote`. Throws PermanentError, naming the stored
/// file, for damage.
void ReadNativeEntries(FileSystem& files, const proto::OperatorState& owner,
                       const proto::SubtaskState& subtask, KeyGroupSpan wanted,
                       const std::string& scratch, const EntryVisitor& visit,
                       RemoteTables* remote = nullptr);

}  // namespace weir::state
