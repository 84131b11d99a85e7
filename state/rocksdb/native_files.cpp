#include "state/rocksdb/native_files.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <future>

#include "api/error.h"
#include "common/fs/local_file_system.h"
#include "common/open_file.h"
#include "state/storage/layout.h"

namespace weir::state {
namespace {

// Bounds the history while no checkpoint completes.
constexpr std::size_t kMaxRemembered = 16;

LinkedFiles::File IdentityOf(const proto::NativeFile& file) {
  return {file.name(), {file.first_key_group(), file.end_key_group()}};
}

void Label(const LinkedFiles::File& file, proto::NativeFile& stored) {
  stored.set_name(file.name);
  stored.set_first_key_group(file.key_groups.first);
  stored.set_end_key_group(file.key_groups.end);
}

void CopyLocalFile(const std::string& path, std::uint64_t size_bytes, SnapshotWriter& writer) {
  const auto source = fs::LocalFileSystem().Open(path);
  BufferBuilder block;
  for (std::uint64_t offset = 0; offset < size_bytes; offset += block.size()) {
    block.Resize(std::min(kNativeBlockBytes, size_bytes - offset));
    if (source->ReadAt(offset, {block.data(), block.size()}) < block.size()) {
      throw Error(fmt::format("cannot read {}: it is truncated", path));
    }
    writer.Append(block.view());
  }
}

proto::NativeFile Store(const LinkedFiles& files, const LinkedFiles::File& file,
                        RemoteTables* remote, Scope scope, SnapshotWriter& writer) {
  writer.BeginExtent(scope);
  if (file.remote) {
    remote->Copy(file.remote, writer);
  } else {
    CopyLocalFile(files.directory->PathOf(file.link_name()), file.size_bytes, writer);
  }
  proto::NativeFile stored;
  Label(file, stored);
  *stored.mutable_extent() = writer.EndExtent();
  return stored;
}

void StoreManifests(const LinkedFiles& files, SnapshotWriter& writer, proto::SubtaskState& state) {
  for (const LinkedFiles::File& manifest : files.manifests) {
    *state.add_native_files() = Store(files, manifest, nullptr, Scope::kExclusive, writer);
  }
}

void Fetch(const proto::NativeFile& file, const ScratchDirectory& directory, const Retrieval& how) {
  if (file.name().find('/') != std::string::npos) {
    throw PermanentError(fmt::format("'{}' is no name for a file of RocksDB", file.name()));
  }
  const std::string path = directory.PathOf(file.name());
  if (how.remote != nullptr && path.ends_with(".sst")) {
    return how.remote->Mount(path, file, how.borrowed);
  }
  if (how.local != nullptr && how.local->Link(file, path)) return;
  constexpr int kNewFile = O_WRONLY | O_CREAT | O_EXCL;
  OpenFile copy(path, kNewFile);  // Not synced, since a crash ends its use.
  ReadBlocks(how.files, file.extent(), {}, [&](const Buffer& block) { copy.Append(block.view()); });
  copy.Close();
  if (!file.name().starts_with("MANIFEST-")) return;
  OpenFile current(directory.PathOf("CURRENT"), kNewFile);
  current.Append(file.name() + "\n");
  current.Close();
}

}  // namespace

void NativeUploader::Adopt(CheckpointId checkpoint, const proto::SubtaskState& state) {
  if (uploaded_.size() == kMaxRemembered) {
    uploaded_.erase(std::next(uploaded_.begin()));  // The first is the likeliest base.
  }
  ByName& by_name = uploaded_[checkpoint];
  for (const proto::NativeFile& file : state.native_files())
    by_name[IdentityOf(file).link_name()] = file;
}

NativeUploader::ByName NativeUploader::Reusable(const LinkedFiles& files, CheckpointId base,
                                                const std::string& directory) {
  uploaded_.erase(uploaded_.begin(), uploaded_.lower_bound(base));
  if (!uploaded_.contains(base)) return {};
  ByName reusable;
  std::map<std::string, std::uint64_t> live_bytes;  // By stored file.
  for (const LinkedFiles::File& table : files.tables) {
    const auto found = uploaded_[base].find(table.link_name());
    if (found == uploaded_[base].end()) continue;
    proto::Extent& extent = *reusable.insert(*found).first->second.mutable_extent();
    if (extent.path().empty()) continue;
    extent.set_path(RelativeToSnapshot(extent.path(), directory));  // A restore made it absolute.
    live_bytes[extent.path()] += table.size_bytes;
  }
  // A stored file is deleted only as a whole, so its last tables move out once most of it is dead.
  std::erase_if(reusable, [&](const auto& entry) {
    const std::string& path = entry.second.extent().path();
    return !path.empty() && 2 * live_bytes[path] < entry.second.upload_bytes();
  });
  return reusable;
}

void NativeUploader::Upload(const LinkedFiles& files, RemoteTables* remote,
                            const FreezeRequest& request, SnapshotWriter& writer,
                            proto::SubtaskState& state) {
  const ByName reused =
      request.base ? Reusable(files, *request.base, writer.directory()) : ByName();
  std::uint64_t upload_bytes = 0;
  for (const LinkedFiles::File& table : files.tables) {
    if (!reused.contains(table.link_name())) upload_bytes += table.size_bytes;
  }
  const Scope scope = request.incremental ? Scope::kShared : Scope::kExclusive;
  for (const LinkedFiles::File& table : files.tables) {
    proto::NativeFile& file = *state.add_native_files();
    if (reused.contains(table.link_name())) {
      file = reused.at(table.link_name());
    } else {
      file = Store(files, table, remote, scope, writer);
      file.set_upload_bytes(upload_bytes);
    }
  }
  if (request.incremental) Adopt(request.checkpoint, state);
  StoreManifests(files, writer, state);
}

void NameRemoteFiles(const LinkedFiles& files, RemoteTables& remote, SnapshotWriter& writer,
                     proto::SubtaskState& state) {
  std::vector<RemoteTables::Table> tables;
  tables.reserve(files.tables.size());
  for (const LinkedFiles::File& table : files.tables) tables.push_back(table.remote);
  std::vector<proto::NativeFile> named = remote.Name(tables, writer);
  for (std::size_t i = 0; i < named.size(); ++i) {
    Label(files.tables[i], named[i]);
    *state.add_native_files() = std::move(named[i]);
  }
  StoreManifests(files, writer, state);
}

std::vector<StoredDatabase> DatabasesOf(const proto::SubtaskState& state) {
  std::map<KeyGroupRange, std::vector<const proto::NativeFile*>> by_range;
  for (const proto::NativeFile& file : state.native_files()) {
    by_range[IdentityOf(file).key_groups].push_back(&file);
  }
  std::vector<StoredDatabase> databases;
  databases.reserve(by_range.size());
  for (auto& [key_groups, files] : by_range) databases.push_back({key_groups, std::move(files)});
  return databases;
}

std::vector<Database::Files> Retrieve(std::span<const StoredDatabase> databases,
                                      const Retrieval& how) {
  std::vector<Database::Files> retrieved;
  for (const StoredDatabase& database : databases) {
    auto directory = std::make_unique<ScratchDirectory>(how.parent);
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      for (std::size_t i = next++; i < database.files.size(); i = next++) {
        Fetch(*database.files[i], *directory, how);
      }
    };
    std::vector<std::future<void>> others;
    while (others.size() + 1 < std::min(how.threads, database.files.size())) {
      others.push_back(std::async(std::launch::async, work));
    }
    work();
    for (std::future<void>& other : others) other.get();
    retrieved.push_back({std::move(directory), database.key_groups});
  }
  return retrieved;
}

}  // namespace weir::state
