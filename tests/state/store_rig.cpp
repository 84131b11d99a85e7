#include "store_rig.h"

#include "common/fs/local_file_system.h"
#include "common/graph_codec.h"
#include "state/hashmap/hashmap_backend.h"
#include "state/rocksdb/rocksdb_provider.h"
#include "state/snapshot/assignment.h"
#include "state/snapshot/compatibility.h"

namespace weir::testing {

class StoreRig::Instance final : public Context {
 public:
  Instance(StoreRig& rig, Subtask subtask)
      : store(subtask, MakeBackend(rig, subtask)), rig_(rig), subtask_(subtask) {}

  const std::string& job_id() const override { return id_; }
  const std::string& operator_id() const override { return id_; }
  std::uint32_t attempt() const override { return 0; }
  Subtask subtask() const override { return subtask_; }
  Clock& clock() override { return rig_.clock_; }
  FileSystem& files() override { return fs::LocalFileSystem(); }
  KeyedState& GetKeyedState(std::string_view name) override {
    return store.keyed().GetKeyedState(name);
  }
  Timers& GetTimers(std::string_view name) override { return store.keyed().GetTimers(name); }
  OperatorState TakeRestored(std::string_view name) override { return store.TakeRestored(name); }
  bool watermarks_reset() const override { return false; }
  Timestamp watermark() const override { return store.watermark().lowest(); }
  Timestamp WatermarkOf(Lane lane) const override { return store.watermark().Of(lane); }
  Timestamp highest_watermark() const override { return store.watermark().highest(); }
  Timestamp ExchangeSlowestWatermark(Timestamp own) override { return own; }
  Counter& Accumulator(std::string_view /*name*/) override { return counter_; }
  Counter& Metric(std::string_view /*name*/) override { return counter_; }
  void Print(std::string /*lines*/) override {}

  state::OperatorStore store;

 private:
  std::unique_ptr<state::KeyedBackend> MakeBackend(StoreRig& rig, Subtask subtask) {
    if (rig.shape_.backend == Backend::kHashMap) {
      return state::MakeHashMapBackend(rig.states_, subtask, /*incremental=*/true);
    }
    return rig.rocksdb_->Make({rig.states_, subtask, rig.configuration_, "job", "op",
                               [this](std::string_view) -> Counter& { return counter_; }});
  }

  StoreRig& rig_;
  Subtask subtask_;
  std::string id_ = "op";
  Counter counter_;
};

StoreRig::StoreRig(std::vector<StateSpec> states, Shape shape)
    : states_(std::move(states)), shape_(shape) {
  configuration_.Set("io.tmp.dirs", local_.path());
  configuration_.Set("execution.checkpointing.incremental", "true");
  rocksdb_ = state::MakeRocksDbProvider(configuration_);
  Start();
}

StoreRig::~StoreRig() = default;

void StoreRig::Start() {
  instances_.clear();
  base_.reset();
  for (std::uint32_t i = 0; i < shape_.parallelism; ++i) {
    instances_.push_back(
        std::make_unique<Instance>(*this, Subtask{i, shape_.parallelism, shape_.key_groups}));
  }
}

Context& StoreRig::context(std::uint32_t subtask) { return *instances_.at(subtask); }
state::OperatorStore& StoreRig::store(std::uint32_t subtask) {
  return instances_.at(subtask)->store;
}

void StoreRig::Settle() {
  const std::atomic<bool> aborted = false;
  for (const auto& instance : instances_) {
    instance->store.keyed().AwaitRoom();
    state::SnapshotWriter nowhere(fs::LocalFileSystem(), ids_, {}, aborted);
    instance->store.BeginSnapshot(Epoch{}, state::FreezeRequest{})->Write(nowhere);
  }
}

Keys StoreRig::KeysOf(const std::vector<std::vector<std::int64_t>>& tuples) const {
  Keys keys;
  for (const auto& tuple : tuples) {
    Keys built;
    built.Append(Key::FromBytes("", Lane{}));
    for (const std::int64_t field : tuple) {
      Keys longer;
      longer.Append(built[0], field);
      built = std::move(longer);
    }
    Key key = built[0];
    key.lane = KeyGroupOf(key.Prefix(1).hash, shape_.key_groups);
    keys.Append(key);
  }
  return keys;
}

std::uint32_t StoreRig::OwnerOf(std::int64_t key) const {
  return LaneOwner(KeysOf({{key}})[0].lane, shape_.parallelism, shape_.key_groups);
}

proto::JobGraph StoreRig::Graph(const std::vector<StateSpec>& states, Shape shape) {
  proto::JobGraph graph;
  graph.set_max_parallelism(shape.key_groups);
  proto::OperatorNode& node = *graph.add_operators();
  node.set_id("op");
  node.set_type("test");
  for (const StateSpec& spec : states) *node.add_states() = ToProto(spec);
  for (const proto::Exchange exchange : {proto::FORWARD, proto::BROADCAST}) {
    proto::Input& input = *node.add_inputs();
    *input.mutable_schema() = ToProto(Schema{{"n", Type::kBigInt}});
    input.add_upstreams()->set_exchange(exchange);
  }
  proto::Vertex& vertex = *graph.add_vertices();
  vertex.set_parallelism(shape.parallelism);
  vertex.add_operators(0);
  return graph;
}

state::StoredSnapshot StoreRig::Save(proto::SnapshotKind kind,
                                     const std::vector<Extras>& by_subtask) {
  const CheckpointId id{++last_id_};
  const bool incremental = kind == proto::CHECKPOINT;
  state::StoredSnapshot snapshot{directory() + "/chk-" + std::to_string(last_id_),
                                 state::DescribeJob(Graph(states_, shape_))};
  snapshot.metadata.set_checkpoint_id(last_id_);
  snapshot.metadata.set_kind(kind);
  const std::atomic<bool> aborted = false;
  for (std::uint32_t i = 0; i < shape_.parallelism; ++i) {
    const Extras extras = by_subtask.empty() ? Extras() : by_subtask.at(i);
    const auto part = store(i).BeginSnapshot(
        Epoch{last_id_},
        state::FreezeRequest{id, kind, incremental, incremental ? base_ : std::nullopt});
    for (const auto& [name, content] : extras.states) part->Put(name, content);
    state::SnapshotWriter writer(fs::LocalFileSystem(), ids_, {id, snapshot.directory, 0, 1 << 16},
                                 aborted);
    proto::SubtaskState& written =
        *snapshot.metadata.mutable_operators(0)->mutable_subtasks(static_cast<int>(i));
    written = part->Write(writer);
    for (const auto& [input, rows] : extras.in_flight) {
      proto::InFlightSection& section = *written.add_in_flight();
      section.set_input(input);
      for (const auto& queued : rows) section.set_rows(section.rows() + queued.rows.size());
      *section.mutable_extent() = state::WriteRecords(writer, {.rows = rows});
    }
    writer.Finish();
  }
  if (incremental) base_ = id;
  state::PublishMetadata(fs::LocalFileSystem(), snapshot);
  return state::LoadSnapshot(fs::LocalFileSystem(), snapshot.directory);
}

void StoreRig::Restore(const state::StoredSnapshot& snapshot, std::vector<StateSpec> states,
                       Shape shape) {
  states_ = std::move(states);
  shape_ = shape;
  const proto::JobGraph graph = Graph(states_, shape_);
  state::CheckRestorable(snapshot.metadata, graph, false);
  Start();
  for (std::uint32_t i = 0; i < shape_.parallelism; ++i) {
    const proto::TaskRestore restore = state::AssignState(snapshot, graph, 0, i);
    state::RestoreSource source{fs::LocalFileSystem(), restore.operators(0),
                                snapshot.metadata.max_parallelism()};
    rocksdb_->AddNativeReader(configuration_, source);
    store(i).Restore(source, /*reset_watermarks=*/false);
  }
}

}  // namespace weir::testing
