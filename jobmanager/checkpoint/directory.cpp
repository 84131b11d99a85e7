#include "jobmanager/checkpoint/directory.h"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <set>

#include "api/error.h"
#include "common/fs/path.h"
#include "state/storage/layout.h"
#include "state/storage/working_files.h"

namespace weir::jobmanager {
namespace {

bool IsMetadata(const std::string& path) { return fs::BaseName(path) == state::kMetadataFile; }

bool IsSnapshotDirectory(std::string_view path) {
  const std::string_view name = fs::BaseName(path);
  return state::IdOfCheckpoint(name) || name.starts_with(state::kSavepointPrefix);
}

void AppendContentAndDirectory(FileSystem& files, const std::string& directory,
                               std::vector<std::string>& paths) {
  for (const FileInfo& file : files.List(directory)) {
    paths.push_back(fs::Join(directory, file.name));
  }
  paths.push_back(directory);
}

}  // namespace

std::string CheckpointDirectory(const std::string& job_directory, CheckpointId id) {
  return fs::Join(job_directory, state::CheckpointName(id));
}

std::vector<CheckpointId> ListCheckpoints(FileSystem& files, const std::string& job_directory) {
  std::vector<CheckpointId> ids;
  for (const FileInfo& entry : files.List(job_directory)) {
    if (const auto id = state::IdOfCheckpoint(entry.name)) ids.push_back(*id);
  }
  return ids;
}

void RequireUnused(FileSystem& files, const std::string& job_directory) {
  if (ListCheckpoints(files, job_directory).empty()) return;
  throw PermanentError(
      fmt::format("{} holds the checkpoints of an earlier job with this id", job_directory));
}

void CreateLayout(FileSystem& files, const std::string& job_directory) {
  files.MakeDirectories(fs::Join(job_directory, state::kSharedDirectory));
  files.MakeDirectories(fs::Join(job_directory, state::kTaskOwnedDirectory));
}

void CreateLogDirectory(FileSystem& files, const std::string& directory) {
  if (!ListWorkingFiles(files, directory, UINT32_MAX).empty()) {
    throw PermanentError(
        fmt::format("{} holds the changelog of an earlier job with this id", directory));
  }
  files.MakeDirectories(directory);
}

std::vector<std::string> ListWrittenBefore(FileSystem& files, const std::string& job_directory,
                                           CheckpointId horizon) {
  std::vector<std::string> paths;
  for (const FileInfo& entry : files.List(job_directory)) {
    if (state::IdOfCheckpoint(entry.name).value_or(horizon) < horizon) {
      AppendContentAndDirectory(files, fs::Join(job_directory, entry.name), paths);
    }
  }
  const std::string shared = fs::Join(job_directory, state::kSharedDirectory);
  for (const FileInfo& file : files.List(shared)) {
    if (state::WriterOfSharedFile(file.name).value_or(horizon) < horizon) {
      paths.push_back(fs::Join(shared, file.name));
    }
  }
  std::ranges::stable_partition(paths, IsMetadata);
  return paths;
}

std::vector<std::string> ListWorkingFiles(FileSystem& files, const std::string& directory,
                                          std::uint32_t end) {
  std::vector<std::string> paths;
  for (const FileInfo& file : files.List(directory)) {
    if (state::AttemptOfWorkingFile(file.name).value_or(end) < end) {
      paths.push_back(fs::Join(directory, file.name));
    }
  }
  return paths;
}

void RemoveFiles(FileSystem& files, const std::vector<std::string>& paths) {
  std::vector<std::string> batch;
  std::set<std::string, std::greater<>> afterwards;  // A file comes before its directory.
  for (const std::string& path : paths) {
    if (IsMetadata(path)) {
      files.Remove(path);
    } else if (IsSnapshotDirectory(path) || &path == &paths.back()) {
      afterwards.insert(path);
    } else {
      batch.push_back(path);
    }
    if (IsSnapshotDirectory(fs::Parent(path))) afterwards.insert(fs::Parent(path));
  }
  std::exception_ptr failure;
  try {
    files.RemoveAll(batch);
  } catch (const Error&) {
    failure = std::current_exception();
  }
  for (const std::string& path : afterwards) files.Remove(path);
  if (failure) std::rethrow_exception(failure);
}

void RemoveMetadata(FileSystem& files, const std::string& snapshot_directory) {
  files.Remove(fs::Join(snapshot_directory, state::kMetadataFile));
}

void RemoveSavepointDirectory(FileSystem& files, const std::string& directory) {
  RemoveMetadata(files, directory);
  std::vector<std::string> paths;
  AppendContentAndDirectory(files, directory, paths);
  RemoveFiles(files, paths);
}

}  // namespace weir::jobmanager
