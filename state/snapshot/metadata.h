#pragma once

#include <string>
#include <vector>

#include "api/file_system.h"
#include "proto/snapshot.pb.h"
#include "state/storage/layout.h"

namespace weir::state {

/// A complete checkpoint or savepoint.
struct StoredSnapshot {
  /// Holds `_metadata`. Empty for a checkpoint in the JobManager's memory.
  std::string directory;
  proto::Metadata metadata;
};

/// The description of `graph`'s operators that a snapshot carries, with an empty SubtaskState in
/// place for every subtask.
proto::Metadata DescribeJob(const proto::JobGraph& graph);

/// Writes `_metadata` atomically; it is durable on return. If it throws Error, the write may still
/// have landed.
void PublishMetadata(FileSystem& files, const StoredSnapshot& snapshot);

/// `location` is a savepoint or `chk-N` directory, its `_metadata`, or a job's checkpoint
/// directory, meaning its newest complete checkpoint. Throws PermanentError, naming the file, if
/// there is no snapshot or it is damaged.
StoredSnapshot LoadSnapshot(FileSystem& files, const std::string& location);

/// `state`, which is part of `snapshot`, with absolute paths.
proto::SubtaskState WithAbsolutePaths(const StoredSnapshot& snapshot, proto::SubtaskState state);

/// The absolute paths of the files that the state refers to, sorted, each once, without
/// `_metadata`.
std::vector<std::string> ReferencedFiles(const std::string& directory,
                                         const proto::SubtaskState& state);
std::vector<std::string> ReferencedFiles(const StoredSnapshot& snapshot);

/// Throws PermanentError, naming a file of the snapshot that is missing or too short. It reads
/// none.
void RequireWholeFiles(FileSystem& files, const std::string& directory,
                       const proto::Metadata& metadata);

}  // namespace weir::state
