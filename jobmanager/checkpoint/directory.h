#pragma once

#include <string>
#include <vector>

#include "api/file_system.h"
#include "common/ids.h"

/// The layout of a job's checkpoint directory, and the blocking work on it.
namespace weir::jobmanager {

std::string CheckpointDirectory(const std::string& job_directory, CheckpointId id);

/// The ids of its `chk-N` directories, complete or not.
std::vector<CheckpointId> ListCheckpoints(FileSystem& files, const std::string& job_directory);

/// Throws PermanentError if an earlier job of the same id left checkpoints there, which this one
/// would overwrite or sweep away.
void RequireUnused(FileSystem& files, const std::string& job_directory);
void CreateLayout(FileSystem& files, const std::string& job_directory);
/// For a changelog that lies outside the job's directory. Throws as RequireUnused does.
void CreateLogDirectory(FileSystem& files, const std::string& directory);

/// The files and `chk-N` directories that checkpoints below `horizon` wrote, in an order in which
/// they may be removed.
std::vector<std::string> ListWrittenBefore(FileSystem& files, const std::string& job_directory,
                                           CheckpointId horizon);

/// The working files in `directory` that attempts numbered below `end` wrote.
std::vector<std::string> ListWorkingFiles(FileSystem& files, const std::string& directory,
                                          std::uint32_t end);

/// Removes `paths`, and the snapshot directories that this empties; any other directory must come
/// last. Every `_metadata` goes first, and if one remains so does all else.
void RemoveFiles(FileSystem& files, const std::vector<std::string>& paths);

void RemoveMetadata(FileSystem& files, const std::string& snapshot_directory);
/// Removes a directory that Weir made for one savepoint, with all that is in it.
void RemoveSavepointDirectory(FileSystem& files, const std::string& directory);

}  // namespace weir::jobmanager
