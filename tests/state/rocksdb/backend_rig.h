#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <unordered_map>

#include "common/config/keys.h"
#include "common/fs/local_file_system.h"
#include "common/fs/path.h"
#include "common/graph_codec.h"
#include "state/hashmap/hashmap_backend.h"
#include "state/rocksdb/rocksdb_provider.h"
#include "state/snapshot/assignment.h"
#include "state/storage/working_files.h"
#include "testing/operator_harness.h"
#include "tests/state/changelog/changelog_host.h"
#include "tests/support/temporary_directory.h"
#include "tests/support/watched_files.h"

namespace weir::testing {

/// The keyed backends of one operator's subtasks, with tiny caches and snapshots in real files.
class BackendRig {
 public:
  using Settings = std::map<std::string, std::string>;
  struct Shape {
    Settings settings;
    std::uint32_t parallelism = 1;
    std::uint32_t key_groups = 720;
  };
  /// A snapshot between its synchronous and its asynchronous part.
  struct Frozen {
    state::FreezeRequest request;
    std::vector<std::unique_ptr<state::FrozenKeyedState>> subtasks;
  };

  static Settings HashMap() { return {{"state.backend.type", "hashmap"}}; }
  static Settings RocksDb(const Settings& options = {}) { return Backend("rocksdb", options); }
  static Settings ForSt(const Settings& options = {}) { return Backend("forst", options); }

  /// `values` has a number and a text, and `counts` a number.
  static std::vector<StateSpec> Specs() {
    const Schema key = {{"k", Type::kBigInt}};
    return {{"values", StateKind::kKeyed, key, 1, {{"n", Type::kBigInt}, {"s", Type::kString}}},
            {"counts", StateKind::kKeyed, key, 1, {{"n", Type::kBigInt}}},
            {"timers", StateKind::kTimers, key, 1}};
  }

  explicit BackendRig(Shape shape, state::MakeRemoteTables forst_tables = nullptr)
      : rocksdb_(state::MakeRocksDbProvider(Configure({}), forst_tables)) {
    Start(std::move(shape), Specs());
  }
  ~BackendRig() { files_.HoldReads(false); }

  const Shape& shape() const { return shape_; }
  std::string job_directory() const { return stored_.path() + "/job"; }
  const std::string& local_directory() const { return local_.path(); }
  state::KeyedBackend& backend(std::uint32_t subtask = 0) { return *backends_.at(subtask); }
  std::map<std::string, Counter, std::less<>>& metrics() { return metrics_; }
  ChangelogHost& changelog() { return changelog_; }
  WatchedFiles& files() { return files_; }
  /// What the last Write added to storage.
  std::uint64_t written_bytes() const { return written_bytes_; }

  Keys KeysOf(const std::vector<std::int64_t>& numbers) const {
    Keys keys;
    Keys one;
    for (const std::int64_t number : numbers) {
      one.Clear();
      one.Append(Key::FromBytes("", {}), number);
      keys.Append({one[0].bytes, one[0].hash, KeyGroupOf(one[0].hash, shape_.key_groups)});
    }
    return keys;
  }
  std::uint32_t OwnerOf(std::int64_t number) const {
    const auto [known, added] = hashes_.try_emplace(number);
    if (added) known->second = KeysOf({number})[0].hash;
    return LaneOwner(KeyGroupOf(known->second, shape_.key_groups), shape_.parallelism,
                     shape_.key_groups);
  }

  Frozen Freeze(proto::SnapshotKind kind = proto::CHECKPOINT, bool incremental = true,
                bool full = false) {
    Frozen frozen{{CheckpointId{++last_id_}, kind, incremental && kind == proto::CHECKPOINT}};
    frozen.request.full = full;
    if (frozen.request.incremental && !full) frozen.request.base = base_;
    for (const auto& backend : backends_)
      frozen.subtasks.push_back(backend->Freeze(frozen.request));
    return frozen;
  }

  /// Completes the snapshot, with nothing inline.
  state::StoredSnapshot Write(Frozen frozen) {
    const CheckpointId id = frozen.request.checkpoint;
    state::StoredSnapshot snapshot{job_directory() + "/chk-" + std::to_string(Number(id)),
                                   state::DescribeJob(Graph())};
    snapshot.metadata.set_checkpoint_id(Number(id));
    written_bytes_ = 0;
    for (std::uint32_t i = 0; i < frozen.subtasks.size(); ++i) {
      const std::atomic<bool> aborted = false;
      state::SnapshotWriter writer(fs::LocalFileSystem(), ids_, {id, snapshot.directory, 0, 4096},
                                   aborted);
      frozen.subtasks[i]->Write(
          writer, *snapshot.metadata.mutable_operators(0)->mutable_subtasks(static_cast<int>(i)));
      writer.Finish();
      written_bytes_ += writer.written_bytes();
    }
    if (frozen.request.incremental) base_ = id;
    return snapshot;
  }
  state::StoredSnapshot Checkpoint() { return Write(Freeze()); }

  void Close() {
    backends_.clear();
    changelog_.Settle();
  }

  /// As the JobManager would: deletes the working files that have been handed to it, unless a
  /// backend or one of `retained` needs them.
  void DeleteUnheld(const std::vector<state::StoredSnapshot>& retained) {
    std::set<std::string> needed;
    for (const auto& snapshot : retained) {
      for (const std::string& path : ReferencedFiles(snapshot)) needed.insert(path);
    }
    const std::lock_guard lock(holds_mutex_);
    for (const auto& [path, holds] : holds_) {
      if (holds == 0 && !needed.contains(path)) files_.Remove(path);
    }
  }

  /// From now on, a restore reads through files().
  void WatchRestores() { snapshot_files_ = &files_; }

  /// If `owned`, as after a failover: later checkpoints may build on the snapshot.
  void Restore(const state::StoredSnapshot& snapshot, Shape shape,
               std::vector<StateSpec> specs = Specs(), bool owned = true) {
    Start(std::move(shape), std::move(specs));
    base_.reset();
    if (owned) base_ = CheckpointId{snapshot.metadata.checkpoint_id()};
    for (std::uint32_t i = 0; i < shape_.parallelism; ++i) {
      const proto::TaskRestore restore = state::AssignState(snapshot, Graph(), 0, i);
      state::RestoreSource source{*snapshot_files_, restore.operators(0),
                                  snapshot.metadata.max_parallelism(), base_};
      rocksdb_->AddNativeReader(configuration_, source);
      backend(i).Restore(source);
    }
  }

 private:
  static Settings Backend(const std::string& type, const Settings& options) {
    Settings settings = {{"state.backend.type", type}};
    const std::string prefix = "state.backend." + type + ".";
    for (const auto& [key, value] : options) settings[prefix + key] = value;
    return settings;
  }

  config::Configuration Configure(const Settings& settings) const {
    const Settings common = {{"io.tmp.dirs", local_.path()},
                             {"taskmanager.memory.managed.size", "512 kb"},
                             {"execution.checkpointing.incremental", "true"}};
    return config::FromEntries(settings, config::FromEntries(common));
  }

  void Start(Shape shape, std::vector<StateSpec> specs) {
    Close();
    shape_ = std::move(shape);
    specs_ = std::move(specs);
    configuration_ = Configure(shape_.settings);
    const auto metric = [this](std::string_view name) -> Counter& {
      return metrics_[std::string(name)];
    };
    for (std::uint32_t i = 0; i < shape_.parallelism; ++i) {
      const Subtask subtask{i, shape_.parallelism, shape_.key_groups};
      backends_.push_back(shape_.settings.at("state.backend.type") != "hashmap"
                              ? rocksdb_->Make({specs_, subtask, configuration_, "job", "op",
                                                metric, nullptr, working_files_})
                              : state::MakeHashMapBackend(specs_, subtask, true));
      backends_.back() = changelog_.Wrap(std::move(backends_.back()), specs_, subtask,
                                         configuration_, job_directory());
    }
  }

  proto::JobGraph Graph() const {
    proto::JobGraph graph;
    graph.set_max_parallelism(shape_.key_groups);
    proto::OperatorNode& node = *graph.add_operators();
    node.set_id("op");
    for (const StateSpec& spec : specs_) *node.add_states() = ToProto(spec);
    proto::Vertex& vertex = *graph.add_vertices();
    vertex.set_parallelism(shape_.parallelism);
    vertex.add_operators(0);
    return graph;
  }

  TemporaryDirectory stored_;
  TemporaryDirectory local_;
  std::unique_ptr<state::BackendProvider> rocksdb_;
  IdGenerator ids_{1};
  WatchedFiles files_;
  FileSystem* snapshot_files_ = &fs::LocalFileSystem();
  std::mutex holds_mutex_;
  std::map<std::string, int> holds_;
  std::shared_ptr<state::WorkingFiles> working_files_ =
      std::make_shared<state::WorkingFiles>(files_, ids_, job_directory() + "/taskowned", 0,
                                            [this](const std::string& path, bool release) {
                                              const std::lock_guard lock(holds_mutex_);
                                              holds_[path] += release ? -1 : 1;
                                            });
  mutable std::unordered_map<std::int64_t, std::uint64_t> hashes_;
  Shape shape_;
  std::vector<StateSpec> specs_;
  config::Configuration configuration_;
  std::map<std::string, Counter, std::less<>> metrics_;
  ChangelogHost changelog_;
  std::vector<std::unique_ptr<state::KeyedBackend>> backends_;
  std::uint64_t last_id_ = 0;
  std::optional<CheckpointId> base_;
  std::uint64_t written_bytes_ = 0;
};

/// A record of the state `values`.
inline std::string ValueRecord(std::int64_t number, const std::string& text) {
  BufferBuilder record;
  record.AppendValue(number);
  record.AppendValue(static_cast<std::uint32_t>(text.size()));
  record.Append(text);
  return std::string(record.view());
}

}  // namespace weir::testing
