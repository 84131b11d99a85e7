#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/registry.h"
#include "common/config/configuration.h"
#include "state/rocksdb/memory_budget.h"
#include "state/rocksdb/remote_tables.h"
#include "state/rocksdb/scratch_directory.h"

namespace rocksdb {
class Snapshot;
class SstFileWriter;
}  // namespace rocksdb

namespace weir::state {

/// The key groups that a database counts for. Whatever else it holds is stale.
struct KeyGroupRange {
  std::uint32_t first = 0;
  std::uint32_t end = 0;

  /// It is the subtask's only database, and has never held another's keys.
  bool is_whole() const { return end == 0; }
  bool Contains(std::uint32_t key_group) const {
    return is_whole() || (first <= key_group && key_group < end);
  }
  auto operator<=>(const KeyGroupRange&) const = default;
};

struct StoredState {
  std::string name;
  StateKind kind = StateKind::kKeyed;
};

/// The files of a subtask's databases at one moment, linked into a directory of their own.
struct LinkedFiles {
  struct File {
    std::string name;
    KeyGroupRange key_groups;
    std::uint64_t size_bytes = 0;  ///< A manifest may have grown since.
    RemoteTables::Table remote;    ///< If set, this stands in for the link.

    /// Unique among the subtask's files.
    std::string link_name() const;
  };
  std::shared_ptr<ScratchDirectory> directory;
  std::vector<File> tables;
  std::vector<File> manifests;
  std::vector<std::uint64_t> bytes_by_family;
};

/// A RocksDB database with a column family per state. It is written only by ingesting sorted files,
/// so its memtables stay empty and it needs no log. Failures throw Error with the path and cause.
///
/// Threading: one thread writes and captures; any may read.
class Database {
 public:
  /// A position in the `states` that the database was opened with.
  using Family = std::size_t;
  using Value = std::optional<std::string_view>;
  /// Keeps what the database held at one moment. It must not outlive the database.
  using View = std::shared_ptr<const rocksdb::Snapshot>;

  using Found = std::function<void(std::size_t position, std::string_view value)>;
  using Skipped = std::function<void(std::size_t position)>;
  using Visit = std::function<bool(std::string_view key, std::string_view value)>;

  struct Files {
    std::unique_ptr<ScratchDirectory> directory;
    KeyGroupRange key_groups;
  };
  struct Tuning {
    const config::Configuration& configuration;
    std::shared_ptr<const MemoryBudget> memory;
    RocksDbOptionsFactory options_factory = nullptr;
  };

  /// Changes that apply at once, or not at all.
  class Ingestion {
   public:
    /// Waits while compaction is far behind.
    Ingestion(Database& database, Family family);
    ~Ingestion();
    /// Takes keys of at least two bytes, ascending. No value erases the key.
    void Add(std::string_view key, Value value);
    void Finish();

   private:
    Database& database_;
    Family family_;
    std::unique_ptr<rocksdb::SstFileWriter> writer_;
  };

  /// Opens what the directory holds, if anything, without the states that are not named. Without
  /// `tuning`, it opens a restored database only to read it. Without `remote`, tables are local.
  Database(Files files, std::span<const StoredState> states, RemoteTables* remote,
           const Tuning* tuning);
  ~Database();

  /// Calls `found` for each key that exists. Given `skipped`, it makes no remote read, and calls
  /// that for the keys that it therefore left out.
  void Get(Family family, std::span<const std::string_view> keys, const Found& found,
           const Skipped& skipped = nullptr) const;
  /// Visits the keys from `from` on, in order, until `visit` returns false. Returns whether it
  /// reached the end.
  bool Scan(Family family, std::string_view from, const Visit& visit,
            const View& view = nullptr) const;

  /// From now on an Ingestion does not wait.
  void Hurry();

  View CaptureView() const;
  /// Adds nothing if it has no tables.
  void CaptureFiles(LinkedFiles& into);

  /// Throws if a compaction has failed.
  void ThrowIfFailed() const;
  /// RocksDB's integer property, or its counter over all families, if it has one of that name.
  std::optional<std::uint64_t> Property(Family family, const std::string& name) const;
  std::optional<std::uint64_t> Ticker(const std::string& name) const;

 private:
  struct Handles;
  std::unique_ptr<Handles> handles_;
};

}  // namespace weir::state
