#include "state/forst/table_store.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/fs/path.h"
#include "state/storage/layout.h"

namespace weir::state {
namespace {

// The most that a checkpoint has left to upload, and the size at which a merged file is closed.
constexpr std::uint64_t kMergedFileBytes = 32 << 20;
// The waiting tables, and the one that each thread is writing, must all fit in the cache.
constexpr std::uint64_t kWaitingShare = 4;

}  // namespace

/// A stored file as it is written. Unless a table moves in, it is deleted.
class TableStore::Upload {
 public:
  explicit Upload(WorkingFiles& working)
      : file_(working.Make()), stream_(working.files().Create(file_->path())) {}

  void AddBlock(std::string_view payload) {
    const BlockHeader header = MakeBlockHeader(payload);
    stream_->Append({header.data(), header.size()});
    stream_->Append(payload);
    size_bytes_ += header.size() + payload.size();
    table_bytes_ += payload.size();
  }
  void AddTable(const Table& table) {
    offsets_.emplace_back(table, size_bytes_);
    table->ForEachBlock([this](std::string_view block) { AddBlock(block); });
  }
  void Finish() {
    stream_->Close();
    for (const auto& [table, offset] : offsets_) table->MoveTo({file_, offset, table_bytes_});
  }
  std::uint64_t size_bytes() const { return size_bytes_; }

 private:
  std::shared_ptr<WorkingFiles::File> file_;
  std::unique_ptr<WritableFile> stream_;
  std::vector<std::pair<Table, std::uint64_t>> offsets_;
  std::uint64_t size_bytes_ = 0;
  std::uint64_t table_bytes_ = 0;
};

TableStore::Writer::Writer(TableStore& store, Table table)
    : store_(store), table_(std::move(table)) {}

TableStore::Writer::~Writer() = default;

void TableStore::Writer::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), kNativeBlockBytes - block_.size());
    block_.append(bytes.substr(0, count));
    bytes.remove_prefix(count);
    if (block_.size() == kNativeBlockBytes) EndBlock();
  }
}

void TableStore::Writer::EndBlock() {
  if (!upload_ && table_->size_bytes() + block_.size() > store_.most_waiting_bytes_) {
    auto upload = std::make_unique<Upload>(*store_.working_);
    upload->AddTable(table_);
    upload_ = std::move(upload);
  }
  if (upload_) upload_->AddBlock(block_);
  table_->AddBlock(block_, upload_ ? DiskCache::Claim::kWanted : DiskCache::Claim::kPinned);
  block_.clear();
}

void TableStore::Writer::Close() {
  if (!block_.empty()) EndBlock();
  upload_ ? upload_->Finish() : store_.AddWaiting(table_);
}

TableStore::TableStore(std::shared_ptr<WorkingFiles> working, const std::string& cache_directory,
                       DiskCache::Limits limits)
    : working_(std::move(working)),
      home_{working_->files(), DiskCache(cache_directory, limits)},
      most_waiting_bytes_(std::min(kMergedFileBytes, limits.most_bytes / kWaitingShare)) {}

std::unique_ptr<TableStore::Writer> TableStore::Create(const std::string& path) {
  const auto table = std::make_shared<RemoteTable>(home_);
  Link(path, table);
  return std::make_unique<Writer>(*this, table);
}

void TableStore::Mount(const std::string& path, const proto::NativeFile& file, bool borrowed) {
  const proto::Extent& extent = file.extent();
  if (extent.path().empty()) {
    const auto writer = Create(path);
    ReadBlocks(home_.files, extent, {}, [&](const Buffer& block) { writer->Append(block.view()); });
    return writer->Close();
  }
  std::unique_lock lock(mutex_);
  std::shared_ptr<WorkingFiles::File> held = mounted_files_[extent.path()].lock();
  lock.unlock();
  if (!held) held = working_->Hold(extent.path());
  Link(path,
       std::make_shared<RemoteTable>(
           home_, TablePlace{held, extent.offset(), file.upload_bytes(), borrowed}, extent.size()));
  lock.lock();
  mounted_files_[extent.path()] = held;
}

TableStore::Table TableStore::Find(const std::string& path) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? nullptr : found->second;
}

// In these two, the table that loses its path dies after the lock is released.
void TableStore::Link(const std::string& path, Table table) {
  const std::lock_guard lock(mutex_);
  by_path_[path].swap(table);
}

void TableStore::Unlink(const std::string& path) {
  std::unique_lock lock(mutex_);
  const auto unlinked = by_path_.extract(path);
  lock.unlock();
}

std::vector<std::string> TableStore::NamesIn(const std::string& directory) const {
  const std::string prefix = directory + '/';
  std::vector<std::string> names;
  const std::lock_guard lock(mutex_);
  for (auto at = by_path_.lower_bound(prefix); at != by_path_.end(); ++at) {
    if (!at->first.starts_with(prefix)) break;
    names.push_back(at->first.substr(prefix.size()));
  }
  return names;
}

void TableStore::Store(std::span<const Table> tables, const SnapshotWriter* checkpoint) {
  while (!tables.empty()) {
    Upload upload(*working_);
    for (; !tables.empty() && upload.size_bytes() < kMergedFileBytes; tables = tables.subspan(1)) {
      if (checkpoint != nullptr) checkpoint->ThrowIfAborted();
      upload.AddTable(tables.front());
    }
    upload.Finish();
  }
}

void TableStore::AddWaiting(const Table& table) {
  const auto still_waiting = [this] {
    std::vector<Table> tables;
    std::unique_lock lock(mutex_);
    std::erase_if(waiting_, [&](const auto& weak) {
      const Table& each = tables.emplace_back(weak.lock());
      return !each || each->place().file;
    });
    lock.unlock();
    std::erase_if(tables, [](const Table& each) { return !each || each->place().file; });
    std::uint64_t bytes = 0;
    for (const Table& each : tables) bytes += each->blocks() * kNativeBlockBytes;
    return bytes > most_waiting_bytes_ ? tables : std::vector<Table>();
  };
  {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(table);
  }
  if (still_waiting().empty()) return;
  const std::lock_guard lock(storing_);
  Store(still_waiting(), nullptr);
}

void TableStore::CopyBorrowed(const SnapshotWriter& checkpoint) {
  std::vector<std::weak_ptr<RemoteTable>> borrowed;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [path, table] : by_path_) {
      if (table->place().borrowed) borrowed.push_back(table);
    }
  }
  // This may take long, and what is compacted away meanwhile needs no copy.
  std::vector<Table> batch;
  std::uint64_t batch_bytes = 0;
  for (const auto& weak : borrowed) {
    const Table table = weak.lock();
    if (!table) continue;
    batch.push_back(table);
    batch_bytes += table->size_bytes();
    if (batch_bytes < kMergedFileBytes) continue;
    Store(std::exchange(batch, {}), &checkpoint);
    batch_bytes = 0;
  }
  Store(batch, &checkpoint);
}

bool TableStore::CanName(const SnapshotWriter& checkpoint) const {
  return checkpoint.has_directory() &&
         fs::Parent(checkpoint.directory()) == fs::Parent(working_->directory());
}

std::vector<proto::NativeFile> TableStore::Name(std::span<const Table> tables,
                                                SnapshotWriter& checkpoint) {
  std::unique_lock lock(storing_);
  std::map<const WorkingFiles::File*, std::uint64_t> live_bytes;
  for (const Table& table : tables) live_bytes[table->place().file.get()] += table->size_bytes();
  std::vector<Table> moving;
  for (const Table& table : tables) {
    // A stored file is deleted only as a whole, so its last tables move out once most of it is
    // dead.
    const TablePlace place = table->place();
    if (!place.file || place.borrowed || 2 * live_bytes[place.file.get()] < place.upload_bytes) {
      moving.push_back(table);
    }
  }
  Store(moving, &checkpoint);
  lock.unlock();

  std::vector<proto::NativeFile> named;
  std::set<std::shared_ptr<WorkingFiles::File>> files;
  for (const Table& table : tables) {
    const TablePlace place = table->place();
    files.insert(place.file);
    proto::NativeFile& file = named.emplace_back();
    file.set_upload_bytes(place.upload_bytes);
    file.mutable_extent()->set_path(RelativeToSnapshot(place.file->path(), checkpoint.directory()));
    file.mutable_extent()->set_offset(place.offset);
    file.mutable_extent()->set_size(table->stored_bytes());
    if (table->MarkNamed()) checkpoint.Count(table->stored_bytes());
  }
  checkpoint.OnHandOver([files = std::move(files)] {
    for (const auto& file : files) file->Share();
  });
  return named;
}

}  // namespace weir::state
