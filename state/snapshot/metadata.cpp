#include "state/snapshot/metadata.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "api/error.h"
#include "common/fs/path.h"
#include "state/snapshot/consistency.h"
#include "state/snapshot/extents.h"
#include "state/storage/blocks.h"

namespace weir::state {
namespace {

constexpr std::string_view kFlinkMagic = "\x49\x60\x67\x2d";

std::string NewestCheckpoint(FileSystem& files, const std::string& job_directory) {
  std::string newest;
  CheckpointId newest_id{};
  std::string hint;
  for (const FileInfo& entry : files.List(job_directory)) {
    if (entry.name.starts_with(kSavepointPrefix))
      hint = ". Name one savepoint, such as " + entry.name;
    const CheckpointId id = IdOfCheckpoint(entry.name).value_or(CheckpointId{});
    const std::string directory = fs::Join(job_directory, entry.name);
    if (id > newest_id && files.Stat(fs::Join(directory, kMetadataFile))) {
      newest_id = id;
      newest = directory;
    }
  }
  if (newest.empty()) {
    throw PermanentError(
        fmt::format("no snapshot in {}: neither it nor a chk-N in it has a {} file{}",
                    job_directory, kMetadataFile, hint));
  }
  return newest;
}

std::string FindMetadata(FileSystem& files, const std::string& location) {
  const auto found = files.Stat(location);
  if (!found) throw PermanentError(fmt::format("no snapshot at {}: it does not exist", location));
  if (!found->is_directory) return location;
  std::string own = fs::Join(location, kMetadataFile);
  return files.Stat(own) ? own : fs::Join(NewestCheckpoint(files, location), kMetadataFile);
}

void AddFiles(const std::string& directory, const proto::SubtaskState& state,
              std::set<std::string>& paths) {
  ForEachExtent(state, [&](const proto::Extent& extent) {
    if (!extent.path().empty()) paths.insert(fs::Join(directory, extent.path()));
  });
}

/// A reader skips the fields that it does not know, and so would lose a changelog in silence, or
/// mix up the files of several databases.
FormatVersion VersionOf(const proto::Metadata& metadata) {
  for (const proto::OperatorState& state : metadata.operators()) {
    for (const proto::SubtaskState& subtask : state.subtasks()) {
      for (const proto::KeyedSection& section : subtask.keyed()) {
        if (!section.changes().empty()) return FormatVersion::kChangelog;
      }
      for (const proto::NativeFile& file : subtask.native_files()) {
        if (file.end_key_group() != 0) return FormatVersion::kChangelog;
      }
    }
  }
  return FormatVersion::kFirst;
}

}  // namespace

proto::Metadata DescribeJob(const proto::JobGraph& graph) {
  proto::Metadata metadata;
  metadata.set_job_name(graph.name());
  metadata.set_max_parallelism(graph.max_parallelism());
  for (const proto::OperatorNode& node : graph.operators()) {
    proto::OperatorState& state = *metadata.add_operators();
    state.set_id(node.id());
    state.set_type(node.type());
    state.set_parallelism(graph.vertices(static_cast<int>(node.vertex())).parallelism());
    *state.mutable_states() = node.states();
    for (const proto::Input& input : node.inputs()) {
      proto::InputShape& shape = *state.add_inputs();
      *shape.mutable_schema() = input.schema();
      shape.set_has_event_time(input.has_event_time());
      shape.set_broadcast(input.upstreams(0).exchange() == proto::BROADCAST);
      *shape.mutable_key_by() = input.key_by();
    }
    for (std::uint32_t i = 0; i < state.parallelism(); ++i) state.add_subtasks()->set_index(i);
  }
  return metadata;
}

void PublishMetadata(FileSystem& files, const StoredSnapshot& snapshot) {
  const auto block = ToBlock(snapshot.metadata, VersionOf(snapshot.metadata));
  if (!block) throw Error("a snapshot's metadata exceeds 2 GiB; lower the inline threshold");
  files.WriteAtomically(fs::Join(snapshot.directory, kMetadataFile), *block);
}

StoredSnapshot LoadSnapshot(FileSystem& files, const std::string& location) {
  const std::string path = FindMetadata(files, fs::Normalize(location));
  const auto file = files.Open(path);
  std::string magic(kFlinkMagic.size(), '\0');
  file->ReadAt(0, magic);
  if (magic == kFlinkMagic) {
    throw PermanentError(
        fmt::format("cannot read {}: it is Flink's, and holds Java objects", path));
  }
  StoredSnapshot snapshot{fs::Parent(path)};
  if (!ReadMessage(files, path, file->size_bytes(), snapshot.metadata) ||
      snapshot.metadata.max_parallelism() == 0) {
    throw PermanentError(
        fmt::format("cannot read {}: it is empty, or not a snapshot's metadata", path));
  }
  RequireConsistent(snapshot.metadata, path);
  return snapshot;
}

proto::SubtaskState WithAbsolutePaths(const StoredSnapshot& snapshot, proto::SubtaskState state) {
  ForEachMutableExtent(state, [&](proto::Extent& extent) {
    if (!extent.path().empty()) extent.set_path(fs::Join(snapshot.directory, extent.path()));
  });
  return state;
}

std::vector<std::string> ReferencedFiles(const std::string& directory,
                                         const proto::SubtaskState& state) {
  std::set<std::string> paths;
  AddFiles(directory, state, paths);
  return {paths.begin(), paths.end()};
}

std::vector<std::string> ReferencedFiles(const StoredSnapshot& snapshot) {
  std::set<std::string> paths;
  for (const proto::OperatorState& state : snapshot.metadata.operators()) {
    for (const auto& subtask : state.subtasks()) AddFiles(snapshot.directory, subtask, paths);
  }
  return {paths.begin(), paths.end()};
}

void RequireWholeFiles(FileSystem& files, const std::string& directory,
                       const proto::Metadata& metadata) {
  // One listing a directory, since asking an object store about each file would take minutes.
  std::map<std::string, std::vector<FileInfo>> listings;
  const auto require = [&](const proto::Extent& extent) {
    if (extent.path().empty()) return;
    const std::string path = fs::Join(directory, extent.path());
    const auto [entry, is_new] = listings.try_emplace(fs::Parent(path));
    if (is_new) entry->second = files.List(entry->first);
    const std::string name(fs::BaseName(path));
    const auto file = std::ranges::lower_bound(entry->second, name, {}, &FileInfo::name);
    if (file == entry->second.end() || file->name != name) {
      throw PermanentError(fmt::format("cannot restore: {} is missing", path));
    }
    if (extent.size() > file->size_bytes || extent.offset() > file->size_bytes - extent.size()) {
      throw PermanentError(
          fmt::format("cannot restore: {} is truncated, at {} bytes", path, file->size_bytes));
    }
  };
  for (const proto::OperatorState& state : metadata.operators()) {
    for (const auto& subtask : state.subtasks()) ForEachExtent(subtask, require);
  }
}

}  // namespace weir::state
