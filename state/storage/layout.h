#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/ids.h"

// The names in a job's checkpoint directory, a stored format (docs/formats.md).
namespace weir::state {

inline constexpr std::string_view kMetadataFile = "_metadata";
/// Files that later checkpoints may build on.
inline constexpr std::string_view kSharedDirectory = "shared";
/// Files that tasks write between checkpoints, and their changelogs.
inline constexpr std::string_view kTaskOwnedDirectory = "taskowned";
inline constexpr std::string_view kChangelogDirectory = "dstl";
inline constexpr std::string_view kSavepointPrefix = "savepoint-";

/// `chk-N`.
std::string CheckpointName(CheckpointId id);
std::optional<CheckpointId> IdOfCheckpoint(std::string_view name);

/// The name of a file in `shared`, which tells the checkpoint that wrote it.
std::string SharedFileName(CheckpointId writer, std::string_view unique);
std::optional<CheckpointId> WriterOfSharedFile(std::string_view name);

/// `path` as the metadata in `snapshot_directory` spells it: relative if it lies in a directory
/// beside that one. A job's directory can be moved only if no path into it is absolute.
std::string RelativeToSnapshot(const std::string& path, const std::string& snapshot_directory);

}  // namespace weir::state
