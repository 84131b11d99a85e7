#include "state/tools/garbage.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "api/error.h"
#include "common/fs/path.h"
#include "common/ids.h"
#include "state/snapshot/metadata.h"

namespace weir::state {
namespace {

/// Files' names are unique, and unlike their paths do not depend on links and mounts.
using Names = std::set<std::string, std::less<>>;

bool IsCheckpointName(std::string_view name) { return IdOfCheckpoint(name).has_value(); }

bool HasMetadata(FileSystem& files, const std::string& directory) {
  return files.Stat(fs::Join(directory, kMetadataFile)).has_value();
}

std::vector<std::string> Subdirectories(FileSystem& files, const std::string& directory) {
  std::vector<std::string> names;
  for (const FileInfo& entry : files.List(directory)) {
    if (entry.is_directory) names.push_back(entry.name);
  }
  return names;
}

std::vector<std::string> RequireJobDirectory(FileSystem& files, const std::string& directory) {
  const auto refuse = [&](std::string_view why) {
    throw UsageError(fmt::format("{} is not a job's checkpoint directory: {}", directory, why));
  };
  const auto found = files.Stat(directory);
  if (!found || !found->is_directory) refuse(found ? "it is a file" : "it does not exist");
  if (HasMetadata(files, directory)) refuse("it is a single snapshot");
  std::vector<std::string> names = Subdirectories(files, directory);
  const bool laid_out =
      std::ranges::count(names, kSharedDirectory) && std::ranges::count(names, kTaskOwnedDirectory);
  if (!laid_out && std::ranges::none_of(names, IsCheckpointName)) {
    refuse("it holds neither a chk-N, nor shared and taskowned");
  }
  return names;
}

void AddNeeded(FileSystem& files, const std::string& snapshot, Names& needed) {
  for (const std::string& path : ReferencedFiles(LoadSnapshot(files, snapshot))) {
    needed.emplace(fs::BaseName(path));
  }
}

void AddNeededByNeighbours(FileSystem& files, const std::string& job_directory, Names& needed) {
  const std::string parent = fs::Parent(job_directory);
  for (const std::string& job : Subdirectories(files, parent)) {
    if (!IsHexId(job) || job == fs::BaseName(job_directory)) continue;
    const std::string neighbour = fs::Join(parent, job);
    for (const std::string& name : Subdirectories(files, neighbour)) {
      try {
        if (IsCheckpointName(name)) AddNeeded(files, fs::Join(neighbour, name), needed);
      } catch (const PermanentError&) {
        // Unfinished, damaged or Flink's: nothing can be restored from it.
      }
    }
  }
}

}  // namespace

Garbage FindGarbage(FileSystem& files, const std::string& job_directory) {
  const std::string directory = fs::Normalize(job_directory);
  Garbage garbage;
  Names needed = {std::string(kMetadataFile)};
  for (const std::string& name : RequireJobDirectory(files, directory)) {
    const std::string path = fs::Join(directory, name);
    // Whatever its name: a checkpoint may have been renamed to keep it.
    if (HasMetadata(files, path)) {
      AddNeeded(files, path, needed);
      ++garbage.complete_checkpoints;
    } else if (IsCheckpointName(name)) {
      garbage.unfinished.push_back(path);
    }
    if (!IsCheckpointName(name) && name != kSharedDirectory && name != kTaskOwnedDirectory &&
        name != kChangelogDirectory) {
      continue;
    }
    for (const FileInfo& file : files.List(path)) {
      if (!file.is_directory) garbage.files.push_back({fs::Join(path, file.name), file.size_bytes});
    }
  }
  AddNeededByNeighbours(files, directory, needed);
  std::erase_if(garbage.files,
                [&](const auto& file) { return needed.contains(fs::BaseName(file.path)); });
  return garbage;
}

void DeleteGarbage(FileSystem& files, const Garbage& garbage) {
  std::vector<std::string> paths;
  paths.reserve(garbage.files.size());
  for (const Garbage::File& file : garbage.files) paths.push_back(file.path);
  files.RemoveAll(paths);
  for (const std::string& directory : garbage.unfinished) files.Remove(directory);
}

}  // namespace weir::state
