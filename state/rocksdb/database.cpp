#include "state/rocksdb/database.h"

#include <fmt/core.h>
#include <rocksdb/compaction_filter.h>
#include <rocksdb/db.h>
#include <rocksdb/listener.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/statistics.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <mutex>
#include <thread>

#include "api/error.h"
#include "common/log.h"
#include "state/keyed/stored_key.h"
#include "state/rocksdb/native_metrics.h"
#include "state/rocksdb/pinned_indexes.h"
#include "state/rocksdb/tuning.h"
#include "state/rocksdb/unsynced_env.h"

namespace weir::state {
namespace {

// Every ingested file erases this key, which sorts before all real ones. Files therefore overlap,
// and so get merged: RocksDB leaves disjoint files alone, however small and many they are.
constexpr std::string_view kOverlapKey{"\0", 1};
constexpr std::string_view kFirstRealKey{"\0\0", 2};
// A value pins its block until the end of its batch.
constexpr std::size_t kKeysPerMultiGet = 256;
constexpr int kMostLevels = 64;
constexpr std::string_view kIngestedFile = "ingested.sst";

std::string FamilyName(const std::string& state) { return "state:" + state; }

/// RocksDB's own log, in place of a file that would go with the directory.
class DebugLog final : public rocksdb::Logger {
 public:
  DebugLog() : Logger(rocksdb::WARN_LEVEL) {}

  using Logger::Logv;
  void LogHeader(const char*, va_list) override {}
  void Logv(const char* format, va_list arguments) override {
    std::array<char, 512> line{};
    std::vsnprintf(line.data(), line.size(), format, arguments);
    log::Debug("rocksdb: {}", line.data());
  }
};

class FailureListener final : public rocksdb::EventListener {
 public:
  void OnBackgroundError(rocksdb::BackgroundErrorReason, rocksdb::Status* status) override {
    std::call_once(once_, [&] {
      status_ = *status;
      failed_ = true;
    });
  }
  rocksdb::Status status() const { return failed_ ? status_ : rocksdb::Status::OK(); }

 private:
  std::once_flag once_;
  rocksdb::Status status_;
  std::atomic<bool> failed_ = false;
};

/// Drops the keys that a rescale gave to other subtasks.
class StaleKeyFilter final : public rocksdb::CompactionFilter {
 public:
  StaleKeyFilter(StateKind kind, KeyGroupRange key_groups) : kind_(kind), key_groups_(key_groups) {}

  const char* Name() const override { return "StaleKeyFilter"; }
  bool Filter(int, const rocksdb::Slice& key, const rocksdb::Slice&, std::string*,
              bool*) const override {
    return !key_groups_.Contains(StoredKeyGroupOf(kind_, key.ToStringView()));
  }

 private:
  StateKind kind_;
  KeyGroupRange key_groups_;
};

}  // namespace

std::string LinkedFiles::File::link_name() const {
  return key_groups.is_whole() ? name : fmt::format("{}-{}", key_groups.first, name);
}

struct Database::Handles {
  ~Handles() {
    for (rocksdb::ColumnFamilyHandle* family : families) delete family;
    db.reset();
    if (remote != nullptr) remote->Unmount(directory->path());
  }

  void Check(const rocksdb::Status& status, std::string_view action) const {
    if (status.ok()) return;
    if (remote != nullptr) remote->ThrowIfDamaged();
    throw Error(fmt::format("cannot {} the RocksDB database in {}: {}", action, directory->path(),
                            status.ToString()));
  }

  /// Those of `states` first, then all others that exist.
  std::vector<rocksdb::ColumnFamilyDescriptor> Describe() {
    std::vector<std::string> others = {rocksdb::kDefaultColumnFamilyName};
    if (options.env->FileExists(directory->PathOf("CURRENT")).ok()) {
      Check(rocksdb::DB::ListColumnFamilies(options, directory->path(), &others), "open");
    }
    std::vector<rocksdb::ColumnFamilyDescriptor> descriptors;
    for (const StoredState& state : states) {
      descriptors.emplace_back(FamilyName(state.name), options);
      std::erase(others, FamilyName(state.name));
      if (key_groups.is_whole()) continue;
      descriptors.back().options.compaction_filter = &filters.emplace_back(state.kind, key_groups);
    }
    for (const std::string& name : others) descriptors.emplace_back(name, options);
    return descriptors;
  }

  std::unique_ptr<ScratchDirectory> directory;
  KeyGroupRange key_groups;
  std::vector<StoredState> states;
  RemoteTables* remote = nullptr;
  std::deque<StaleKeyFilter> filters;
  rocksdb::Options options;
  std::shared_ptr<FailureListener> listener = std::make_shared<FailureListener>();
  std::unique_ptr<rocksdb::DB> db;
  std::vector<rocksdb::ColumnFamilyHandle*> families;
  std::atomic<bool> hurried = false;
};

Database::Database(Files files, std::span<const StoredState> states, RemoteTables* remote,
                   const Tuning* tuning)
    : handles_(std::make_unique<Handles>()) {
  Handles& h = *handles_;
  h.directory = std::move(files.directory);
  h.key_groups = files.key_groups;
  h.states.assign(states.begin(), states.end());
  h.remote = remote;
  if (tuning == nullptr) {
    h.options.num_levels = kMostLevels;
  } else {
    h.options = Tune(tuning->configuration, *tuning->memory, tuning->options_factory);
    h.options.create_if_missing = true;
    h.options.create_missing_column_families = true;
    h.options.listeners.push_back(h.listener);
    if (NeedsStatistics(tuning->configuration))
      h.options.statistics = rocksdb::CreateDBStatistics();
  }
  h.options.env = &UnsyncedEnv();
  h.options.info_log = std::make_shared<DebugLog>();
  if (remote != nullptr) remote->Serve(h.options);
  if (tuning != nullptr) PinIndexes(h.options, tuning->memory);
  const auto descriptors = h.Describe();
  const std::string& path = h.directory->path();
  rocksdb::DB* db = nullptr;
  h.Check(tuning == nullptr
              ? rocksdb::DB::OpenForReadOnly(h.options, path, descriptors, &h.families, &db)
              : rocksdb::DB::Open(h.options, path, descriptors, &h.families, &db),
          "open");
  h.db.reset(db);
  for (rocksdb::ColumnFamilyHandle* other : std::span(h.families).subspan(states.size())) {
    if (tuning == nullptr || other->GetName() == rocksdb::kDefaultColumnFamilyName) continue;
    h.Check(db->DropColumnFamily(other), "drop a state of");
  }
}

Database::~Database() = default;

void Database::Get(Family family, std::span<const std::string_view> keys, const Found& found,
                   const Skipped& skipped) const {
  const Handles& h = *handles_;
  const std::vector<rocksdb::Slice> slices(keys.begin(), keys.end());
  std::vector<rocksdb::PinnableSlice> values(std::min(keys.size(), kKeysPerMultiGet));
  std::vector<rocksdb::Status> statuses(values.size());
  for (std::size_t first = 0; first < keys.size(); first += values.size()) {
    const std::size_t count = std::min(values.size(), keys.size() - first);
    const auto read = [&] {
      h.db->MultiGet({}, h.families[family], count, &slices[first], values.data(), statuses.data());
    };
    if (!skipped || h.remote == nullptr) {
      read();
    } else if (!h.remote->TryLocally(read)) {
      for (std::size_t i = first; i < keys.size(); ++i) skipped(i);
      return;
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (statuses[i].IsNotFound()) continue;
      h.Check(statuses[i], "read");
      found(first + i, values[i].ToStringView());
      values[i].Reset();
    }
  }
}

bool Database::Scan(Family family, std::string_view from, const Visit& visit,
                    const View& view) const {
  const Handles& h = *handles_;
  const StateKind kind = h.states[family].kind;
  rocksdb::ReadOptions options;
  options.snapshot = view.get();
  options.fill_cache = false;
  options.total_order_seek = true;
  std::string lowest(kFirstRealKey);
  std::string end;
  rocksdb::Slice upper_bound;
  if (kind == StateKind::kKeyed && !h.key_groups.is_whole()) {
    lowest.clear();
    AppendStoredKey(lowest, h.key_groups.first, "");
    AppendStoredKey(end, h.key_groups.end, "");
    if (from >= end) return true;
    options.iterate_upper_bound = &(upper_bound = end);
  }
  const std::unique_ptr<rocksdb::Iterator> at(h.db->NewIterator(options, h.families[family]));
  for (at->Seek(std::max<std::string_view>(from, lowest)); at->Valid(); at->Next()) {
    const std::string_view key = at->key().ToStringView();
    if (!h.key_groups.Contains(StoredKeyGroupOf(kind, key))) continue;
    if (!visit(key, at->value().ToStringView())) return false;
  }
  h.Check(at->status(), "read");
  return true;
}

Database::Ingestion::Ingestion(Database& database, Family family)
    : database_(database), family_(family) {
  Handles& h = *database.handles_;
  // RocksDB's own write stalls do not apply to ingestion.
  const auto most_files = static_cast<std::uint64_t>(h.options.level0_slowdown_writes_trigger);
  while (!h.hurried && database.Property(family, "rocksdb.num-files-at-level0") >= most_files &&
         database.Property(family, "rocksdb.num-running-compactions") > 0U) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  database.ThrowIfFailed();

  // The writer takes the codec of the last level, but its file starts in the first.
  rocksdb::Options options = h.options;
  options.bottommost_compression = rocksdb::kDisableCompressionOption;
  if (!options.compression_per_level.empty()) options.compression_per_level.resize(1);
  writer_ = std::make_unique<rocksdb::SstFileWriter>(
      rocksdb::EnvOptions(), options, h.families[family], /*invalidate_page_cache=*/false);
  h.Check(writer_->Open(h.directory->PathOf(kIngestedFile)), "write to");
  Add(kOverlapKey, std::nullopt);
}

Database::Ingestion::~Ingestion() = default;

void Database::Ingestion::Add(std::string_view key, Value value) {
  database_.handles_->Check(value ? writer_->Put(key, *value) : writer_->Delete(key), "write to");
}

void Database::Ingestion::Finish() {
  Handles& h = *database_.handles_;
  h.Check(writer_->Finish(), "write to");
  rocksdb::IngestExternalFileOptions options;
  options.move_files = true;
  options.write_global_seqno = false;
  // While there is a view, a file gets a sequence number of its own rather than an old one.
  const View view = database_.CaptureView();
  h.Check(
      h.db->IngestExternalFile(h.families[family_], {h.directory->PathOf(kIngestedFile)}, options),
      "write to");
}

void Database::Hurry() { handles_->hurried = true; }

Database::View Database::CaptureView() const {
  rocksdb::DB* db = handles_->db.get();
  return {db->GetSnapshot(), [db](const rocksdb::Snapshot* view) { db->ReleaseSnapshot(view); }};
}

void Database::CaptureFiles(LinkedFiles& into) {
  Handles& h = *handles_;
  // A failure leaves deletions off, but it also ends the task.
  h.Check(h.db->DisableFileDeletions(), "snapshot");
  std::vector<rocksdb::LiveFileStorageInfo> files;
  h.Check(h.db->GetLiveFilesStorageInfo({.wal_size_for_flush = UINT64_MAX}, &files), "snapshot");
  const bool has_tables =
      std::ranges::count(files, rocksdb::kTableFile, &rocksdb::LiveFileStorageInfo::file_type) > 0;
  for (const rocksdb::LiveFileStorageInfo& file : files) {
    const bool is_table = file.file_type == rocksdb::kTableFile;
    if (!has_tables || (!is_table && file.file_type != rocksdb::kDescriptorFile)) continue;
    LinkedFiles::File& linked = (is_table ? into.tables : into.manifests).emplace_back();
    linked = {file.relative_filename, h.key_groups, file.size};
    const std::string path = h.directory->PathOf(linked.name);
    if (is_table && h.remote != nullptr) {
      linked.remote = h.remote->Find(path);
      WEIR_CHECK(linked.remote != nullptr);
    } else {
      h.Check(h.options.env->LinkFile(path, into.directory->PathOf(linked.link_name())),
              "snapshot");
    }
  }
  h.Check(h.db->EnableFileDeletions(/*force=*/false), "snapshot");
}

void Database::ThrowIfFailed() const { handles_->Check(handles_->listener->status(), "compact"); }

std::optional<std::uint64_t> Database::Property(Family family, const std::string& name) const {
  std::string text;
  std::uint64_t value = 0;
  if (!handles_->db->GetProperty(handles_->families[family], name, &text) ||
      std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) {
    return std::nullopt;
  }
  return value;
}

std::optional<std::uint64_t> Database::Ticker(const std::string& name) const {
  const auto& statistics = handles_->options.statistics;
  for (const auto& [ticker, known] : rocksdb::TickersNameMap) {
    if (statistics && known == name) return statistics->getTickerCount(ticker);
  }
  return std::nullopt;
}

}  // namespace weir::state
